// The page's names for the hub's types. `#protocol` is generated from protocol/schemas/openapi.json.

import type { components, operations } from "#protocol";
import type { Fields } from "./forms/fields.js";
import type { Comments } from "./review/comments.js";

type Schemas = components["schemas"];
type Json<T> = T extends { content: { "application/json": infer Body } } ? Body : never;

export type Operation = keyof operations;
export type Request<Name extends Operation> = Json<NonNullable<operations[Name]["requestBody"]>>;
export type Reply<Name extends Operation> = Json<operations[Name]["responses"][200]>;

export type Attached = Schemas["Reply.Attached"];
export type Board = Reply<"board_overview">;
export type Card = Schemas["Reply.Card"];
export type Column = Schemas["Reply.Column"];
export type Criterion = Schemas["Reply.CriterionRecord"];
export type TaskDetail = Schemas["Reply.File"];
export type Finding = Schemas["Reply.FindingRecord"];
export type TaskPage = Reply<"board_dossier">;
export type Grade = Schemas["Reply.Grade"];
export type Grant = Reply<"whoami">;
export type LogEvent = Schemas["Reply.Event"];
export type Position = Schemas["Reply.Position"];
export type Reason = Schemas["Reply.Reason"];
export type State = Schemas["Reply.State"];
export type Task = Schemas["Reply.TaskRecord"];
export type Act = Schemas["Reply.Act"];
export type AgentAtWork = Schemas["Reply.AgentAtWork"];
export type BranchQueue = Schemas["Reply.BranchQueue"];
export type Deed = Schemas["Reply.Deed"];
export type Diagnosis = Schemas["Reply.Diagnosis"];
export type Milestones = Schemas["Reply.Milestones"];
export type PlanGraph = Schemas["Reply.PlanGraph"];
export type Round = Schemas["Reply.Round"];
export type Subject = Schemas["Reply.Subject"];
export type Usage = Schemas["Reply.Usage"];
export type LineComment = Schemas["Request.LineComment"];
export type AgentsPage = Reply<"board_agents">;
export type PlanPage = Reply<"board_plan">;
export type Queues = Reply<"board_queue">;
export type Today = Reply<"board_today">;

/** What the link says. An empty string is no value. */
export type Route = Record<
  | "view"
  | "task"
  | "at"
  | "project"
  | "agent"
  | "q"
  | "state"
  | "archived"
  | "plan"
  | "skip"
  | "hours"
  | "limit"
  | "events",
  string
>;

export type Connection = "connecting" | "live" | "lost" | "signed out";

/** Fetches what a view shows. */
export type Loader = (
  route: Route,
  grant: Grant,
  options: { signal: AbortSignal },
) => Promise<View>;

export interface View {
  title: string;
  position: Position;
  /** The choices for the filter, if the view knows them. */
  projects?: string[];
  draw(context: Context): Child;
}

/** What a view is drawn from, besides the hub's reply. */
export interface Context {
  route: Route;
  grant: Grant;
  visit: Visit;
  redraw(): void;
}

/** What the reader has chosen on a task's page. It is forgotten when they leave that. */
export interface Visit {
  /** The delivery that they are reading. */
  delivery?: string;
  /** Whether the diff is against the round before. */
  showsOnlyNews?: boolean;
  comments?: Comments;
}

/** A form's values, by the names of its inputs. A box that is not ticked has the empty string. */
export type Values = Record<string, string | undefined>;

type TaskWrite = `task_${
  | "accept"
  | "archive"
  | "cancel"
  | "comment"
  | "create"
  | "edit"
  | "let_through"
  | "reject"
  | "reply"
  | "request_changes"
  | "retry"
  | "verdict"}`;
/** An operation's name, and its request. */
export type Write = { [Name in TaskWrite]: [Name, Request<Name>] }[TaskWrite];
export type Written = { number: number; warnings?: string[]; replayed?: boolean };

export interface Form {
  /** Its draft is kept under this too. */
  title: string;
  /** The label of the button that sends it. */
  verb: string;
  /** The message to show after it has been sent. */
  done: string;
  /** The last event of its task that was on the screen. */
  seen?: number;
  initial?: Values;
  /** Whether the hub is asked for its warnings before the request is made. */
  isTriedFirst?: boolean;
  /** `sent` is the request that is being sent, or that may have been. */
  fields(fields: Fields, sent?: Write): Child;
  write(values: Values): Write;
  after?(reply: Written, sent: Write): unknown;
}

export interface Tag {
  name: string;
  props: Props;
  children: (Tag | string)[];
}
export type Child = Tag | string | number | false | null | undefined | Child[];
export interface Props {
  /** Tells it from its siblings, so that it keeps its element when they come and go. */
  key?: string | number;
  /** Fills the element once. Drawing then leaves its children alone. */
  mount?: (element: HTMLElement) => void;
  /** Hears when the element has first been drawn. */
  made?: (element: HTMLElement) => void;
  [name: string]: string | number | boolean | null | undefined | ((argument: never) => void);
}
