#!/usr/bin/env node
// Starts the binary from the package that npm picked for this machine.
import { spawn } from "node:child_process";
import { createRequire } from "node:module";

/** @type {NodeJS.Signals[]} */
const PASSED_ON = ["SIGINT", "SIGTERM", "SIGHUP"];

/**
 * @param {string} message
 * @returns {never}
 */
function fail(message) {
  process.stderr.write(`error: ${message}\n`);
  process.exit(2);
}

/** @returns {string} */
function findBinary() {
  const name = `hookproof-${process.platform}-${process.arch}`;
  try {
    return createRequire(import.meta.url).resolve(`${name}/hookproof`);
  } catch {
    return fail(
      `the package ${name} is not installed. hookproof is built for Linux and macOS on x64 and ` +
        "arm64, and npm leaves the binary out with --omit=optional",
    );
  }
}

const child = spawn(findBinary(), process.argv.slice(2), { stdio: "inherit" });
// hookproof has to hear of a signal, since it ends its processes and writes its results first.
for (const signal of PASSED_ON) {
  process.on(signal, () => child.kill(signal));
}
child.on("error", (cause) => fail(`could not start hookproof: ${cause.message}`));
child.on("exit", (code, signal) => {
  if (signal) {
    process.removeAllListeners(signal);
    process.kill(process.pid, signal);
  }
  process.exitCode = code ?? 1;
});
