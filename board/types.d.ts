// The page's names for the hub's types. `#protocol` is generated from protocol/schemas/openapi.json.

import type { components, operations } from "#protocol";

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
export type Graph = Schemas["Reply.Graph"];
export type LogEvent = Schemas["Reply.Event"];
export type Member = Schemas["Reply.Member"];
export type Position = Schemas["Reply.Position"];
export type Reason = Schemas["Reply.Reason"];
export type State = Schemas["Reply.State"];
export type Task = Schemas["Reply.TaskRecord"];

/** What the link says. An empty string is no value. */
export type Route = Record<
  "task" | "at" | "project" | "agent" | "q" | "state" | "archived",
  string
>;

/** What a view is drawn from, besides the hub's reply. */
export interface Context {
  route: Route;
  grant: Grant;
  /** False for a reader, and in the past. */
  mayAct: boolean;
  /** Lists more of what was cut short. */
  showMore(): void;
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
