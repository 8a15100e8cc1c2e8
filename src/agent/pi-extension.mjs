// Passes pi's events on to `crank hook`. Each run of crank has a copy of its own.
import { spawnSync } from "node:child_process";

/**
 * @typedef {{ type: string, message?: { role: string } }} Event
 * @typedef {{ sessionManager: { getSessionId(): string, getSessionFile(): string | undefined } }} Context
 * @typedef {{ on(type: string, handler: (event: Event, context: Context) => void): void }} Pi
 */

const PASSED = ["before_agent_start", "tool_execution_start", "tool_execution_end", "ui_prompt_start", "ui_prompt_end", "agent_settled"];

/** @param {Pi} pi */
export default function crank(pi) {
  const program = process.env.CRANK_HOOK_PROGRAM;
  /** @type {object | undefined} */
  let reply;

  pi.on("message_end", ({ message }) => {
    if (message?.role === "assistant") reply = message;
  });
  for (const type of PASSED) {
    // It waits for the hook, so that events arrive in their order.
    pi.on(type, (_, { sessionManager }) => {
      const session = { session_id: sessionManager.getSessionId(), transcript_path: sessionManager.getSessionFile() };
      const input = JSON.stringify({ type, ...session, reply: type === "agent_settled" ? reply : undefined });
      if (program) spawnSync(program, ["hook", "pi"], { input, stdio: ["pipe", "ignore", "ignore"] });
    });
  }
}
