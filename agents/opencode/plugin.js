// An OpenCode plugin file, written by hookproof. Each hook is a plugin of its own, so OpenCode
// decides their order and what their answers and failures mean.
import { spawnSync } from "node:child_process";
/* call */

/** @typedef {{event: string, matcher: string | null, command: string}} Hook */

/** @type {Hook[]} */
const hooks = /* hooks */ [];

const BUS_EVENTS = ["permission.asked", "session.created", "session.error", "session.idle"];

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
      const answer = await call(command, { type, directory, input, output });
      const { error, args, append, part, ...changes } = answer ?? {};
      if (error) throw new Error(error.message);
      // OpenCode takes new arguments only as a change in place.
      if (args) Object.assign(output.args, args);
      // An MCP tool's result is a list of parts, and any other tool's is one text.
      if (append && output.content) output.content.push({ type: "text", text: append });
      else if (append) output.output += `\n${append}`;
      if (part) {
        const { id: messageID, sessionID } = output.message;
        output.parts.push({ ...part, id: `${output.parts.at(-1).id}0`, messageID, sessionID });
      }
      if (output) Object.assign(output, changes);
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
