// threadkeeper's OpenClaw plugin. It forwards hooks to `threadkeeper-hook`, which makes every decision.

// `threadkeeper install` copies this file from the parent directory.
import { callHook } from "./call-hook.mjs";

const OBSERVED_HOOKS = ["agent_end", "before_compaction", "after_compaction", "before_reset"];

/** By session key, the latest turn's session ID and its text for the user, until the reply is sent. */
const turns = new Map();

export default {
  id: "threadkeeper",
  register(api) {
    const executable = api.pluginConfig?.executable ?? "threadkeeper-hook";
    const forwardHook = (hook, event, ctx) => callHook(executable, "openclaw", { hook, event, ctx });

    // An event also holds the whole message history, which is never forwarded.
    api.on("before_prompt_build", async ({ prompt, currentUserMessage }, ctx) => {
      const { prependContext, userText } = await forwardHook("before_prompt_build", { prompt, currentUserMessage }, ctx);
      turns.set(ctx.sessionKey, { sessionId: ctx.sessionId, userText });
      return prependContext ? { prependContext } : undefined;
    });

    for (const hook of OBSERVED_HOOKS) {
      api.on(hook, async (_event, ctx) => {
        await forwardHook(hook, {}, ctx);
      });
    }

    api.on("reply_payload_sending", ({ payload, kind, sessionKey }, ctx) => {
      const turn = turns.get(sessionKey ?? ctx.sessionKey);
      if (!turn?.userText || kind === "tool" || !payload.text) return undefined;
      const text = `${payload.text}\n\n${turn.userText}`;
      turn.userText = "";
      return { payload: { ...payload, text } };
    });

    api.on("resolve_exec_env", ({ sessionKey }, ctx) => {
      const sessionId = ctx.sessionId ?? turns.get(sessionKey)?.sessionId;
      return sessionId ? { THREADKEEPER_OPENCLAW_THREAD: sessionId } : undefined;
    });
  },
};
