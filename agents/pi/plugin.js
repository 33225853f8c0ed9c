// A pi extension, written by hookproof. Each hook is a handler of its own, so pi decides their
// order and what their answers and failures mean.
/* call */

/** @type {{event: string, matcher: string | null, command: string}[]} */
const hooks = /* hooks */ [];

/** @param {{on(event: string, handler: (event: any, context: any) => unknown): unknown}} pi */
export default function (pi) {
  for (const { event: listed, matcher, command } of hooks) {
    const [name, step] = listed.split(":");
    pi.on(name, async (event, { sessionManager, cwd, ui }) => {
      if (step && event.assistantMessageEvent.type !== step) return undefined;
      if (matcher !== null && event.toolName !== matcher) return undefined;
      const answer = await call(command, { ...event, sessionId: sessionManager.getSessionId(), cwd });
      const { notify, append, input, ...result } = answer ?? {};
      if (notify) ui.notify(notify, "info");
      // pi takes new arguments only as a change in place.
      if (input) Object.assign(event.input, input);
      // A result's new content replaces the old, so context comes with both.
      if (append) result.content = [...(result.content ?? event.content), append];
      return Object.keys(result).length > 0 ? result : undefined;
    });
  }
}
