// Calls `threadkeeper-hook` for the runtimes whose hooks are JavaScript in their own process.

import { execFile, spawnSync } from "node:child_process";

const TIMEOUT_MILLISECONDS = 5000;

/**
 * Send `payload` to `executable RUNTIME` as JSON, and resolve to the JSON object that it prints.
 * It never rejects: after a failure or a timeout, and for no output, the result is `{}`.
 */
export async function callHook(executable, runtime, payload) {
  const { promise, resolve } = Promise.withResolvers();
  // `execFile` waits for the pipes to close, which a killed hook's child process can prevent.
  const timer = setTimeout(resolve, TIMEOUT_MILLISECONDS, "");
  try {
    const input = JSON.stringify(payload);
    const options = { timeout: TIMEOUT_MILLISECONDS, killSignal: "SIGKILL", windowsHide: true };
    const child = execFile(executable, [runtime], options, (error, stdout) => resolve(error ? "" : stdout));
    child.stdin.on("error", () => {});
    child.stdin.end(input);
    return JSON.parse((await promise) || "{}") ?? {};
  } catch {
    return {};
  } finally {
    clearTimeout(timer);
  }
}

/** Like `callHook`, for an event that the runtime does not await before it exits. The output is discarded. */
export function callHookSync(executable, runtime, payload) {
  try {
    const options = { timeout: TIMEOUT_MILLISECONDS, killSignal: "SIGKILL", windowsHide: true };
    spawnSync(executable, [runtime], { ...options, input: JSON.stringify(payload), stdio: ["pipe", "ignore", "ignore"] });
  } catch {}
}
