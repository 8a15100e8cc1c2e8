// Passes opencode's events on to `crank hook`, and writes a transcript. Each run of crank has a copy of its own.
import { spawnSync } from "node:child_process";
import { appendFileSync } from "node:fs";
import { fileURLToPath } from "node:url";

/**
 * @typedef {{ id: string, parentID?: string, time: { created: number, completed?: number } }} Info
 * @typedef {{ start: number, end?: number }} Times
 * @typedef {{ id?: string, type: string, text?: string, synthetic?: boolean, time?: Times, state?: { status: string, time?: Times } }} Part
 * @typedef {{ data?: { message?: string } }} Failure
 * @typedef {{ sessionID?: string, info?: Info, status?: { type: string }, part?: Part, error?: Failure }} Properties
 * @typedef {{ type: string, properties: Properties }} Event
 */

const PASSED = /^(session\.(idle|error|compacted)|(permission|question)\.(asked|replied|rejected))$/;

export const Crank = async () => {
  const crank = process.env.CRANK_HOOK_PROGRAM;
  const loaded = Date.now();
  /** @type {Set<string | undefined>} */
  const subagents = new Set();
  const transcript = fileURLToPath(new URL("opencode-transcript.jsonl", import.meta.url));
  /** @type {Set<string | undefined>} */
  const running = new Set();

  /** @type {(kind: string, part: Part) => void} */
  const record = (kind, part) => {
    try {
      appendFileSync(transcript, `${JSON.stringify({ timestamp: new Date(), id: part.id, kind, part })}\n`, { mode: 0o600 });
    } catch {
      // The work matters more than its transcript.
    }
  };
  /** Records a finished text, and a tool call at its start and end. A fork also announces old parts. @param {Part} part */
  const recordUpdate = (part) => {
    const time = part.state?.time ?? part.time;
    if (!time || time.start < loaded) return;
    if (part.type === "text" && time.end) record("reply", part);
    if (part.type === "tool" && (time.end || !running.has(part.id))) record("tool", part);
    if (time.end) running.delete(part.id);
    else running.add(part.id);
  };

  /** Waits for the hook, so that events arrive in their order. @param {Event} event */
  const send = (event) => {
    const input = JSON.stringify({ ...event, transcript, subagent: subagents.has(event.properties.sessionID) });
    if (crank) spawnSync(crank, ["hook", "opencode"], { input, stdio: ["pipe", "ignore", "ignore"] });
  };
  /** @param {string} type */
  const sender = (type) => async (/** @type {Properties} */ { sessionID }) => send({ type, properties: { sessionID } });

  return {
    /** @type {(input: Properties, output: { parts: Part[] }) => Promise<void>} */
    "chat.message": (input, { parts }) => {
      for (const part of parts) if (part.type === "text" && !part.synthetic) record("prompt", part);
      return sender("chat.message")(input);
    },
    "tool.execute.before": sender("tool.execute.before"),
    "tool.execute.after": sender("tool.execute.after"),
    /** @param {{ event: Event }} input */
    event: async ({ event }) => {
      const { info, status, part, error } = event.properties;
      if (event.type === "message.part.updated" && part) recordUpdate(part);
      if (event.type === "session.error") record("error", { type: "text", text: error?.data?.message });
      if (event.type === "session.created" && info?.parentID) subagents.add(info.id);
      // A fork announces the messages that it has copied, whose tokens are counted already.
      const isNewReply = event.type === "message.updated" && info?.time.completed && info.time.created >= loaded;
      if (isNewReply || status?.type === "retry" || PASSED.test(event.type)) send(event);
    },
  };
};
