// The OpenCode plugin. It forwards events to `threadkeeper-hook`, and adds the text that comes back.

import { callHook, callHookSync } from "../call-hook.mjs";

const EXECUTABLE = "threadkeeper-hook";

// An exception in a plugin's hook fails the user's prompt.
const ignoreErrors =
  (handler) =>
  async (...args) => {
    try {
      await handler(...args);
    } catch {}
  };

export const ThreadkeeperPlugin = async ({ client, directory }) => {
  const compactingIDs = new Set();
  let previousSessionID;
  const buildPayload = (event, sessionID) => ({ event, sessionID, directory, previousSessionID, argv: process.argv });

  async function sendEvent(event, sessionID, fields) {
    const payload = { ...buildPayload(event, sessionID), ...fields };
    const { agentText, userText } = await callHook(EXECUTABLE, "opencode", payload);
    if (userText) {
      ignoreErrors(() => client.tui.showToast({ body: { message: userText, variant: "info", duration: 15000 } }))();
    }
    return typeof agentText === "string" ? agentText : "";
  }

  return {
    "chat.message": ignoreErrors(async ({ sessionID }, { message, parts }) => {
      compactingIDs.delete(sessionID);
      const texts = parts.filter((part) => part.type === "text" && !part.synthetic).map((part) => part.text);
      const text = await sendEvent("chat.message", sessionID, { prompt: texts.join("\n") });
      previousSessionID = sessionID;
      if (text && parts.length) {
        // Parts are ordered by ID.
        const id = `${parts.at(-1).id}tk`;
        parts.push({ id, sessionID, messageID: message.id, type: "text", text, synthetic: true });
      }
    }),
    "experimental.session.compacting": ignoreErrors(async ({ sessionID }) => {
      compactingIDs.add(sessionID);
      await sendEvent("session.compacting", sessionID);
    }),
    // The text that follows the start of a compaction is the summary, with which the model continues.
    "experimental.text.complete": ignoreErrors(async ({ sessionID }, output) => {
      const text = compactingIDs.delete(sessionID) && (await sendEvent("session.compacted", sessionID));
      if (text) output.text += `\n\n${text}`;
    }),
    "shell.env": ignoreErrors(({ sessionID }, { env }) => {
      if (sessionID) env.THREADKEEPER_OPENCODE_SESSION_ID = sessionID;
    }),
    event: ignoreErrors(({ event }) => {
      if (event.type === "session.idle") {
        callHookSync(EXECUTABLE, "opencode", buildPayload(event.type, event.properties.sessionID));
      }
    }),
  };
};
