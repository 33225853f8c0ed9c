// An Amp plugin, written by hookproof. Each hook is a handler of its own, so Amp decides their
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
 * @returns {Promise<object | undefined>}
 */
async function call(command, payload) {
  const child = spawn("sh", ["-c", command], { stdio: ["pipe", "pipe", "ignore"] });
  // A script need not read its input.
  child.stdin.on("error", () => {}).end(JSON.stringify(payload));
  const [output, [code, signal]] = await Promise.all([text(child.stdout), once(child, "close")]);
  if (code !== 0) throw new Error(`the hook failed with ${signal ?? `exit code ${code}`}`);
  return output.trim() ? JSON.parse(output) : undefined;
}

/**
 * @param {{
 *   on(event: string, handler: (event: any) => unknown): unknown,
 *   helpers: {shellCommandFromToolCall(event: object): object | null},
 * }} amp
 */
export default function (amp) {
  for (const { event: type, matcher, command } of hooks) {
    const noOpinion = type === "tool.call" ? { action: "allow" } : undefined;
    amp.on(type, async (event) => {
      const shell = event.tool ? amp.helpers.shellCommandFromToolCall(event) : null;
      // The shell tool's name differs between builds.
      if (matcher !== null && matcher !== (shell ? "shell_command" : event.tool)) return noOpinion;
      return (await call(command, { type, ...event, ...(shell && { shell }) })) ?? noOpinion;
    });
  }
}
