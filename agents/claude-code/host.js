// The least program round the Claude Agent SDK. Its first argument is the SDK's `sdk.mjs`. It takes
// Claude Code's flags and JSON lines, and decides nothing: each hook is a callback of its own.
import { existsSync, readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { PassThrough } from "node:stream";
import { pathToFileURL } from "node:url";
import { parseArgs } from "node:util";

/**
 * @typedef {Record<string, any>} Message
 * @typedef {{ matcher?: string, hooks: ((input: Message) => Promise<Message>)[] }} Callbacks
 * @typedef {object} HookModule The dialect's plugin.
 * @property {{ event: string, matcher: string | null, command: string }[]} hooks
 * @property {(command: string, input: Message) => Promise<Message | undefined>} call
 * @typedef {object} Controls
 * @property {() => Promise<unknown>} initializationResult
 * @property {() => Promise<unknown>} interrupt
 * @typedef {AsyncIterable<Message> & Controls} Session
 * @typedef {{ query(settings: { prompt: AsyncIterable<Message>, options: object }): Session }} Sdk
 */

const { values: flags, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    version: { type: "boolean" },
    hooks: { type: "string" },
    attended: { type: "boolean" },
    "permission-mode": { type: "string" },
    allowedTools: { type: "string" },
    "session-id": { type: "string" },
    resume: { type: "string" },
    "plugin-dir": { type: "string", multiple: true, default: [] },
    "mcp-config": { type: "string", multiple: true, default: [] },
  },
});

/**
 * The questions that the user has yet to answer, by id.
 * @type {Map<string, (answer: Message) => void>}
 */
const questions = new Map();

/** @param {Message} message */
function send(message) {
  process.stdout.write(`${JSON.stringify(message)}\n`);
}

/**
 * @param {string | undefined} file Missing where all hooks stand in Claude Code's own settings.
 * @returns {Promise<Record<string, Callbacks[]>>}
 */
async function loadCallbacks(file) {
  /** @type {Record<string, Callbacks[]>} */
  const byEvent = {};
  if (file === undefined || !existsSync(file)) return byEvent;
  /** @type {HookModule} */
  const { hooks, call } = await import(pathToFileURL(file).href);
  for (const { event, matcher, command } of hooks) {
    (byEvent[event] ??= []).push({
      matcher: matcher ?? undefined,
      hooks: [async (input) => (await call(command, input)) ?? {}],
    });
  }
  return byEvent;
}

/**
 * @param {string} tool
 * @param {Message} input
 * @param {{ signal: AbortSignal, toolUseID: string, decisionReason?: string }} context
 * @returns {Promise<Message>}
 */
function askUser(tool, input, { signal, toolUseID: id, decisionReason }) {
  const request = { subtype: "can_use_tool", tool_name: tool, input, decision_reason: decisionReason };
  send({ type: "control_request", request_id: id, request });
  signal.addEventListener("abort", () => send({ type: "control_cancel_request", request_id: id }));
  return new Promise((resolve) => questions.set(id, resolve));
}

/** @returns {Promise<object>} */
async function sessionOptions() {
  return {
    hooks: await loadCallbacks(flags.hooks),
    canUseTool: flags.attended ? askUser : undefined,
    permissionMode: flags["permission-mode"],
    allowDangerouslySkipPermissions: flags["permission-mode"] === "bypassPermissions",
    allowedTools: flags.allowedTools?.split(","),
    sessionId: flags["session-id"],
    resume: flags.resume,
    plugins: flags["plugin-dir"].map((path) => ({ type: "local", path })),
    mcpServers: Object.assign({}, ...flags["mcp-config"].map((text) => JSON.parse(text).mcpServers)),
    stderr: (/** @type {string} */ text) => process.stderr.write(text),
  };
}

/**
 * @param {Session} session
 * @param {Message} message A request to begin, or to interrupt the turn.
 */
async function control(session, { request_id, request }) {
  await (request.subtype === "interrupt" ? session.interrupt() : session.initializationResult());
  send({ type: "control_response", response: { subtype: "success", request_id } });
}

/** @param {Sdk} sdk */
async function serve(sdk) {
  const prompts = new PassThrough({ objectMode: true });
  const session = sdk.query({ prompt: prompts, options: await sessionOptions() });
  const lines = createInterface({ input: process.stdin });
  lines.on("close", () => prompts.end());
  lines.on("line", (line) => {
    /** @type {Message} */
    const message = JSON.parse(line);
    if (message.type === "user") prompts.write(message);
    else if (message.type === "control_request") control(session, message);
    else questions.get(message.response.request_id)?.(message.response.response);
  });
  for await (const message of session) send(message);
  lines.close();
}

const library = pathToFileURL(positionals[0]);
/** @type {Sdk} */
const sdk = await import(library.href);
if (flags.version) {
  const { version } = JSON.parse(readFileSync(new URL("package.json", library), "utf8"));
  process.stdout.write(`${version}\n`);
} else {
  await serve(sdk);
}
