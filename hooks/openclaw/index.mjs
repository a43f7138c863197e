// threadkeeper's OpenClaw plugin. It forwards hooks to `threadkeeper-hook`, which makes every decision.

// `threadkeeper install` copies this file from the parent directory.
import { callHook } from "./call-hook.mjs";

const OBSERVED_HOOKS = ["agent_end", "before_compaction", "after_compaction", "before_reset"];

// A message of its own, because any hook that rewrites replies turns off OpenClaw's streaming previews.
async function sendToChat(api, { channel, chatId, accountId }, text) {
  try {
    const adapter = await api.runtime.channel.outbound.loadAdapter(channel);
    await adapter.sendText({ cfg: api.config, to: chatId, accountId, text });
  } catch (error) {
    api.logger.warn(`threadkeeper: no notification was sent to ${channel}: ${error}`);
  }
}

export default {
  id: "threadkeeper",
  register(api) {
    const executable = api.pluginConfig?.executable ?? "threadkeeper-hook";
    const forwardHook = (hook, event, ctx) => callHook(executable, "openclaw", { hook, event, ctx });

    // An event also holds the whole message history, which is never forwarded.
    api.on("before_prompt_build", async ({ prompt, currentUserMessage }, ctx) => {
      const { prependContext, userText } = await forwardHook("before_prompt_build", { prompt, currentUserMessage }, ctx);
      if (userText) void sendToChat(api, ctx, userText);
      return prependContext ? { prependContext } : undefined;
    });

    for (const hook of OBSERVED_HOOKS) {
      api.on(hook, async (_event, ctx) => {
        await forwardHook(hook, {}, ctx);
      });
    }

    api.on("resolve_exec_env", ({ sessionKey }) => ({ THREADKEEPER_OPENCLAW_SESSION: sessionKey ?? "" }));
  },
};
