// Package bench measures dibs, and drives other lock services by the same rules.
//
// Every load is a closed loop: a client sends its next call when the last one
// is answered. A run gives figures only if all of this held:
//
//   - no call failed, apart from a refused claim where clients compete;
//   - no two clients held one claim, and each claim's fences rose;
//   - no task was pulled twice.
//
// The package serves "dibs bench" and the comparison in bench/peers. Its API
// may change between releases.
package bench
