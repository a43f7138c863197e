// The pi extension. It forwards events to `threadkeeper-hook`, and adds the text that comes back.

import { callHook } from "../call-hook.mjs";

const EXECUTABLE = "threadkeeper-hook";
const EVENT_NAMES = ["session_start", "agent_end", "session_before_compact", "session_compact", "session_shutdown"];

/** Resolve to the message for the model, if there is one. */
async function sendEvent(event, context) {
  const { agentText, userText } = await callHook(EXECUTABLE, "pi", {
    event: event.type,
    reason: event.reason,
    prompt: event.prompt,
    sessionId: context.sessionManager.getSessionId(),
    sessionFile: context.sessionManager.getSessionFile(),
    cwd: context.cwd,
    mode: context.mode,
    contextUsage: context.getContextUsage(),
  });
  if (userText) context.ui.notify(userText, "info");
  return agentText ? { customType: "threadkeeper", content: agentText, display: false } : undefined;
}

export default function registerThreadkeeper(pi) {
  pi.on("before_agent_start", async (event, context) => {
    const message = await sendEvent(event, context).catch(() => {});
    return message && { message };
  });
  for (const name of EVENT_NAMES) {
    pi.on(name, async (event, context) => {
      try {
        const message = await sendEvent(event, context);
        if (message) pi.sendMessage(message, { triggerTurn: false });
      } catch {}
    });
  }
}
