// An Amp plugin, written by hookproof. Each hook is a handler of its own, so Amp decides their
// order and what their answers and failures mean.
/* call */

/** @type {{event: string, matcher: string | null, command: string}[]} */
const hooks = /* hooks */ [];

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
