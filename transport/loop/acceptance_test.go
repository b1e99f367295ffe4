package loop_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/uuid"

	"github.com/dibs/dibs/transport/loop"
)

// cases each start with an empty graph.
var cases = map[string]func(graph){
	"create and list": func(g graph) {
		g.is(g.do(list, `{}`), `{"tasks":[]}`)
		created := g.do(create, `{"subject":"S","description":"D"}`)
		g.shows(created, g.idOf(created), "pending", "")
		g.is(g.do(list, `{}`), `{"tasks":[{"id":%q,"subject":"S","description":"D","status":"pending"}]}`, g.idOf(created))
	},
	"strict arguments": func(g graph) {
		for _, arguments := range []string{
			`{"subject":"S"}`, `{"subject":"  ","description":"D"}`, `{"subject":"S","description":""}`, `{"Subject":"S","description":"D"}`,
			`{"subject":"S","description":"D","x":1}`, `{"subject":"S","subject":"S","description":"D"}`, `{"subject":1,"description":"D"}`,
			`{"subject":"S","description":"D","activeForm":null}`, `{"subject":"S","description":"D","blockedBy":null}`,
			`{"subject":"S","description":"D","blockedBy":[null]}`, `{"subject":"S","description":"D","metadata":null}`, `[]`,
		} {
			g.is(g.do(create, arguments), rejected)
		}
		g.is(g.do(list, `{"x":1}`), rejected)
		g.is(g.do(list, `{}`), `{"tasks":[]}`)
		id := g.add("")
		g.is(g.update(id, `,"subject":null`), rejected)
		g.is(g.get(id[:8]), rejected)
		g.is(g.get(strings.ReplaceAll(id, "-", "")), rejected)
	},
	"sizes": func(g graph) {
		const format = `{"subject":%q,"description":%q,"blockedBy":%s}`
		g.idOf(g.call(create, format, strings.Repeat("s", 512), strings.Repeat("d", 16384), "[]"))
		g.is(g.call(create, format, strings.Repeat("é", 257), "D", "[]"), rejected)
		g.is(g.call(create, format, "S", strings.Repeat("d", 16385), "[]"), rejected)
		var ids []string
		for range 129 {
			ids = append(ids, uuid.NewString())
		}
		g.is(g.call(create, format, "S", "D", quotedList(ids)), rejected)
		g.is(g.call(create, format, "S", "D", quotedList(ids[:128])), "error: could not create task: unknown task dependency: %s", ids[0])
	},
	"dependency ids": func(g graph) {
		a, format := g.add(""), `{"subject":"S","description":"D","blockedBy":%s}`
		g.is(g.call(create, format, quotedList([]string{a, strings.ToUpper(a)})), rejected)
		g.is(g.call(create, format, quotedList([]string{uuid.Nil.String()})), rejected)
		g.is(g.call(create, format, quotedList([]string{unknown})), "error: could not create task: unknown task dependency: %s", unknown)
		g.is(g.update(a, `,"removeBlockedBy":[%q]`, unknown), "error: could not update task: unknown task dependency: %s", unknown)
		g.is(fmt.Sprint(g.count()), "1")
	},
	"blocks and id order": func(g graph) {
		a := g.add("")
		var blocked []string
		for range 8 {
			blocked = append(blocked, g.add(`,"blockedBy":[%q]`, a))
		}
		slices.Sort(blocked)
		g.shows(g.get(strings.ToUpper(a)), a, "pending", `,"blocks":%s`, quotedList(blocked))
		var want []string
		for _, id := range slices.Sorted(slices.Values(append(blocked, a))) {
			want = append(want, strings.TrimSuffix(strings.TrimPrefix(g.get(id), `{"task":`), "}"))
		}
		g.is(g.do(list, `{}`), `{"tasks":[%s]}`, strings.Join(want, ","))
	},
	"a running task has only completed blockers": func(g graph) {
		a := g.add("")
		b := g.add(`,"blockedBy":[%q]`, a)
		refusal := "error: could not update task: in_progress task " + b + " has incomplete blocker: " + a
		g.is(g.set(b, "in_progress"), "%s", refusal)
		g.shows(g.set(a, "completed"), a, "completed", `,"blocks":[%q]`, b)
		g.shows(g.get(b), b, "pending", `,"blockedBy":[%q]`, a)
		g.shows(g.set(b, "in_progress"), b, "in_progress", `,"blockedBy":[%q]`, a)
		g.is(g.set(a, "pending"), "%s", refusal)
		g.is(g.set(a, "in_progress"), "%s", refusal)
		g.shows(g.get(a), a, "completed", `,"blocks":[%q]`, b)
		g.set(b, "pending")
		g.shows(g.set(a, "in_progress"), a, "in_progress", `,"blocks":[%q]`, b)
		g.shows(g.set(b, "completed"), b, "completed", `,"blockedBy":[%q]`, a)
	},
	"a failed update applies nothing": func(g graph) {
		running, blockers := g.add(""), []string{g.add(""), g.add(""), g.add("")}
		g.set(running, "in_progress")
		g.is(g.update(running, `,"subject":"new","addBlockedBy":%s`, quotedList(blockers)),
			"error: could not update task: in_progress task %s has incomplete blocker: %s", running, slices.Min(blockers))
		g.shows(g.get(running), running, "in_progress", "")
	},
	"cycles": func(g graph) {
		a := g.add("")
		b := g.add(`,"blockedBy":[%q]`, a)
		c := g.add(`,"blockedBy":[%q]`, b)
		g.is(g.update(a, `,"addBlockedBy":[%q]`, a), "error: could not update task: task cannot depend on itself: %s", a)
		g.is(g.update(a, `,"removeBlockedBy":[%q]`, a), "error: could not update task: task cannot depend on itself: %s", a)
		for _, last := range []string{b, c} {
			g.is(g.update(a, `,"addBlockedBy":[%q]`, last), "error: could not update task: task dependency cycle detected at %s", a)
		}
		g.shows(g.update(a, `,"addBlockedBy":[%q],"removeBlockedBy":[%[1]q]`, c), a, "pending", `,"blocks":[%q]`, b)
	},
	"additions come before removals": func(g graph) {
		a, b := g.add(""), g.add("")
		g.shows(g.update(b, `,"addBlockedBy":[%q],"removeBlockedBy":[%[1]q]`, a), b, "pending", "")
		for range 2 {
			g.shows(g.update(b, `,"addBlockedBy":[%q]`, a), b, "pending", `,"blockedBy":[%q]`, a)
		}
		g.shows(g.update(b, `,"removeBlockedBy":[%q],"status":"in_progress"`, a), b, "in_progress", "")
	},
	"metadata": func(g graph) {
		id := g.add(`,"metadata":{"b":1,"a":2}`)
		g.shows(g.get(id), id, "pending", `,"metadata":{"a":2,"b":1}`)
		g.shows(g.update(id, `,"metadata":{"c":3}`), id, "pending", `,"metadata":{"c":3}`)
		g.shows(g.update(id, ``), id, "pending", `,"metadata":{"c":3}`)
		g.shows(g.update(id, `,"metadata":{ }`), id, "pending", "")
		g.is(g.update(id, `,"metadata":[]`), rejected)
		g.is(g.update(id, `,"metadata":{"k":{"x":1,"x":2}}`), rejected)
		g.shows(g.update(id, `,"metadata":{"z": [{"y":1.50e+2, "x":"\u0041<"}], "n":null, "big":12345678901234567890123}`), id, "pending",
			`,"metadata":{"big":12345678901234567890123,"n":null,"z":[{"x":"A\u003c","y":1.50e+2}]}`)

		empty := g.add(`,"metadata":{}`)
		g.shows(g.set(empty, "completed"), empty, "completed", `,"metadata":{}`)
		g.shows(g.update(empty, `,"metadata":{}`), empty, "completed", "")

		g.is(g.update(id, `,"metadata":{"k":%q}`, strings.Repeat("x", 16384-7)), rejected)
		g.idOf(g.update(id, `,"metadata":{"k":%q}`, strings.Repeat("x", 16384-8)))
		g.is(g.update(id, `,"metadata":{"k":%q}`, strings.Repeat("<", 3000)), "error: could not update task: task metadata exceeds the byte limit")
	},
	"text": func(g graph) {
		id := g.idOf(g.do(create, `{"subject":" a<b ","description":"D\n","activeForm":"Doing"}`))
		g.is(g.get(id), `{"task":{"id":%q,"subject":" a\u003cb ","description":"D\n","activeForm":"Doing","status":"pending"}}`, id)
		g.is(g.update(id, `,"subject":"","description":" ","activeForm":""`), `{"task":{"id":%q,"subject":"","description":" ","status":"pending"}}`, id)
	},
	"delete": func(g graph) {
		a := g.add("")
		b := g.add(`,"blockedBy":[%q]`, a)
		g.set(a, "in_progress")
		g.is(g.update(a, `,"status":"deleted","addBlockedBy":[%q]`, unknown), "error: could not update task: unknown task dependency: %s", unknown)
		g.is(g.set(strings.ToUpper(a), "deleted"), `{"deletedTaskId":%q}`, a)
		g.shows(g.get(b), b, "pending", "")
		g.is(g.get(a), "error: could not get task: unknown task ID: %s", a)
		g.is(g.set(a, "deleted"), "error: could not update task: unknown task ID: %s", a)
		g.is(g.set(b, "Completed"), rejected)
		g.is(g.set(b, "parked"), rejected)
		g.is(g.set(b, ""), rejected)
	},
	"task and blocker counts": func(g graph) {
		var ids []string
		for range 255 {
			ids = append(ids, g.add(""))
		}
		last := g.add(`,"blockedBy":%s`, quotedList(ids[:128]))
		g.set(ids[0], "completed")
		g.is(g.do(create, `{"subject":"S","description":"D"}`), "error: could not create task: task store limit exceeded: too many tasks")
		g.is(g.update(last, `,"addBlockedBy":[%q]`, ids[128]), "error: could not update task: task has too many dependencies: %s", last)
		g.idOf(g.update(last, `,"addBlockedBy":[%q],"removeBlockedBy":[%q]`, ids[128], ids[0]))
		g.set(last, "deleted")
		g.add("")
	},
	"graph size": func(g graph) {
		const tooBig = "task: task store limit exceeded: aggregate size"
		sized := func(n int) string { return g.call(create, `{"subject":"S","description":%q}`, strings.Repeat("d", n)) }
		for range 127 {
			g.idOf(sized(16384))
		}
		g.is(sized(16384), "error: could not create "+tooBig)
		room := 2<<20 - 127*(36+1+16384+7) - (36 + 1 + 7)
		g.is(sized(room+1), "error: could not create "+tooBig)
		id := g.idOf(sized(room))
		g.is(g.set(id, "completed"), "error: could not update "+tooBig) // the status word counts
		g.idOf(g.update(id, `,"status":"completed","description":%q`, strings.Repeat("d", room-2)))
	},
}

func TestAcceptance(t *testing.T) {
	for name, run := range cases {
		t.Run(name, func(t *testing.T) { run(newGraph(t)) })
	}
}

func TestBundlesShareNothing(t *testing.T) {
	id, second := newGraph(t).add(""), newGraph(t)
	second.is(second.do(list, `{}`), `{"tasks":[]}`)
	second.is(second.get(id), "error: could not get task: unknown task ID: %s", id)
}

func TestPrepareTakesExactlyOneObject(t *testing.T) {
	g := newGraph(t)
	for _, arguments := range []string{"", "null", "{} {}", "{", "\uFEFF{}", "{" + strings.Repeat(" ", 65535) + "}"} {
		g.is(g.do(list, arguments), rejected)
	}
	g.is(g.do(list, " {"+strings.Repeat(" ", 65533)+"}"), `{"tasks":[]}`)
	g.is(g.do(create, `{"subject":"S","description":"D"}{}`), rejected)
}

func TestExecuteUsesOnlyItsOwnArtifact(t *testing.T) {
	tools := loop.NewTools()
	g := graphOf(t, tools)
	a, b, execution := g.add(""), g.add(""), uuid.New()
	raw := []byte(`{"taskId":"` + a + `"}`)
	request, artifact, err := tools[get].Prepare(execution, raw)
	if err != nil || request.ToolName != "TaskGet" || artifact.Token() != execution.String() {
		t.Fatalf("prepared %+v, %v", request, err)
	}
	copy(raw, bytes.Replace(raw, []byte(a), []byte(b), 1))
	execute := func(tool int, artifact *loop.Artifact) string {
		text, err := tools[tool].Execute(t.Context(), artifact)
		if err != nil {
			t.Error(err)
		}
		return text
	}
	g.shows(execute(get, artifact), a, "pending", "")
	g.is(execute(update, artifact), "error: TaskUpdate requires its prepared call artifact")
	for tool, name := range []string{"TaskCreate", "TaskUpdate", "TaskGet", "TaskList"} {
		g.is(execute(tool, nil), "error: %s requires its prepared call artifact", name)
		g.is(execute(tool, new(loop.Artifact)), "error: %s requires its prepared call artifact", name)
		g.is(tools[tool].AuditSummary(raw), "%s", name)
		if tools[tool].Name() != name || !tools[tool].Sequential() || !bytes.Contains(tools[tool].Schema(), []byte(`"additionalProperties":false`)) {
			t.Errorf("tool %d is %s, with the schema %s", tool, tools[tool].Name(), tools[tool].Schema())
		}
	}
}
