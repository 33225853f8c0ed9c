// A pi extension, written by hookproof. Each hook is a handler of its own, so pi decides their
// order and what their answers and failures mean.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";

/** @type {{event: string, matcher: string | null, command: string}[]} */
const hooks = /* hooks */ [];

/**
 * Runs a script as the body of a handler: it returns what the script prints, or throws.
 * @param {string} command
 * @param {object} payload
 * @returns {Promise<Record<string, any> | undefined>}
 */
async function call(command, payload) {
  const child = spawn("sh", ["-c", command], { stdio: ["pipe", "pipe", "ignore"] });
  // A script need not read its input.
  child.stdin.on("error", () => {}).end(JSON.stringify(payload));
  const [output, [code, signal]] = await Promise.all([text(child.stdout), once(child, "close")]);
  if (code !== 0) throw new Error(`the hook failed with ${signal ?? `exit code ${code}`}`);
  return output.trim() ? JSON.parse(output) : undefined;
}

/** @param {{on(event: string, handler: (event: any, context: any) => unknown): unknown}} pi */
export default function (pi) {
  for (const { event: listed, matcher, command } of hooks) {
    const [name, step] = listed.split(":");
    pi.on(name, async (event, { sessionManager, cwd }) => {
      if (step && event.assistantMessageEvent.type !== step) return undefined;
      if (matcher !== null && event.toolName !== matcher) return undefined;
      const answer = await call(command, { ...event, sessionId: sessionManager.getSessionId(), cwd });
      if (!answer?.input) return answer;
      // pi takes new arguments only as a change in place.
      Object.assign(event.input, answer.input);
      return undefined;
    });
  }
}
