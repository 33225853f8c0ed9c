import { spawn } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";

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
