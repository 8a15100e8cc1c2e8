// Passes opencode's events on to `crank hook`. Each run of crank has a copy of its own.
import { spawnSync } from "node:child_process";

/**
 * @typedef {{ id: string, parentID?: string, time: { created: number, completed?: number } }} Info
 * @typedef {{ sessionID?: string, info?: Info, status?: { type: string } }} Properties
 * @typedef {{ type: string, properties: Properties }} Event
 */

const PASSED = /^(session\.(idle|error|compacted)|(permission|question)\.(asked|replied|rejected))$/;

export const Crank = async () => {
  const crank = process.env.CRANK_HOOK_PROGRAM;
  const loaded = Date.now();
  /** @type {Set<string | undefined>} */
  const subagents = new Set();

  /** Waits for the hook, so that events arrive in their order. @param {Event} event */
  const send = (event) => {
    const input = JSON.stringify({ ...event, subagent: subagents.has(event.properties.sessionID) });
    if (crank) spawnSync(crank, ["hook", "opencode"], { input, stdio: ["pipe", "ignore", "ignore"] });
  };
  /** @param {string} type */
  const sender = (type) => async (/** @type {Properties} */ { sessionID }) => send({ type, properties: { sessionID } });

  return {
    "chat.message": sender("chat.message"),
    "tool.execute.before": sender("tool.execute.before"),
    "tool.execute.after": sender("tool.execute.after"),
    /** @param {{ event: Event }} input */
    event: async ({ event }) => {
      const { info, status } = event.properties;
      if (event.type === "session.created" && info?.parentID) subagents.add(info.id);
      // A fork announces the messages that it has copied, whose tokens are counted already.
      const isNewReply = event.type === "message.updated" && info?.time.completed && info.time.created >= loaded;
      if (isNewReply || status?.type === "retry" || PASSED.test(event.type)) send(event);
    },
  };
};
