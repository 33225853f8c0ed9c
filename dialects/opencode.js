// An OpenCode plugin file, written by hookproof. Each hook is a plugin of its own, so OpenCode
// decides their order and what their answers and failures mean.
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";

/** @typedef {{event: string, matcher: string | null, command: string}} Hook */

/** @type {Hook[]} */
const hooks = /* hooks */ [];

const BUS_EVENTS = ["permission.asked", "session.created", "session.error", "session.idle"];

/**
 * Runs a script as the body of a handler: it returns what the script prints, or throws.
 * @param {string} command
 * @param {object} payload
 * @returns {Promise<Record<string, any>>}
 */
async function call(command, payload) {
  const child = spawn("sh", ["-c", command], { stdio: ["pipe", "pipe", "ignore"] });
  // A script need not read its input.
  child.stdin.on("error", () => {}).end(JSON.stringify(payload));
  const [output, [code, signal]] = await Promise.all([text(child.stdout), once(child, "close")]);
  if (code !== 0) throw new Error(`the hook failed with ${signal ?? `exit code ${code}`}`);
  return output.trim() ? JSON.parse(output) : {};
}

/**
 * @param {Hook} hook
 * @param {string} directory
 * @returns {Record<string, (input: any, output: any) => Promise<void>>}
 */
function handlers({ event: type, matcher, command }, directory) {
  if (BUS_EVENTS.includes(type)) {
    return {
      // Nothing awaits this handler, so only synchronous work keeps the order of delivery.
      async event({ event }) {
        if (event.type !== type) return;
        spawnSync("sh", ["-c", command], { input: JSON.stringify({ ...event, directory }) });
      },
    };
  }
  return {
    async [type](input, output) {
      if (matcher !== null && "tool" in input && input.tool !== matcher) return;
      const { error, args, ...changes } = await call(command, { type, directory, input, output });
      if (error) throw new Error(error.message);
      // OpenCode takes new arguments only as a change in place.
      if (args) Object.assign(output.args, args);
      Object.assign(output, changes);
    },
  };
}

/**
 * @param {Hook} hook
 * @returns {(context: {directory: string}) => Promise<object>}
 */
function plugin(hook) {
  return async ({ directory }) => handlers(hook, directory);
}

export const hookNNN = plugin(hooks.shift());
