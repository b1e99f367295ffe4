// Adds a task, pulls it and completes it, over MCP.
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

type Task = { id: string; title: string; status: string };

const { DIBS_URL = "http://127.0.0.1:7400", DIBS_TOKEN } = process.env;
const headers: Record<string, string> = DIBS_TOKEN ? { Authorization: `Bearer ${DIBS_TOKEN}` } : {};
const client = new Client({ name: "example", version: "1.0.0" });
await client.connect(new StreamableHTTPClientTransport(new URL(`${DIBS_URL}/mcp`), { requestInit: { headers } }));

async function call<Reply>(name: string, args: object): Promise<Reply> {
  const result = await client.callTool({ name, arguments: { agent: "typescript", ...args } });
  if (result.isError) throw new Error(JSON.stringify(result.structuredContent));
  return result.structuredContent as Reply;
}

await call("task_create", { title: "Say hello", tags: ["typescript"] });
const pulled = await call<{ task: Task | null; claim: { token: string } }>("task_pull", { tags: ["typescript"] });
if (pulled.task) {
  const done = await call<{ task: Task }>("task_complete", { task_id: pulled.task.id, token: pulled.claim.token, outcome: "hello" });
  console.log(`${done.task.title}: ${done.task.status}`);
}
await client.close();
