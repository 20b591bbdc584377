//! What the board shows. Each of its views is one read.

mod agents;
mod checking;
mod graph;
mod overview;
mod plan;
mod queue;
mod roster;
mod rounds;
mod snapshot;
mod subject;
mod task_detail;
mod task_filter;
mod today;

pub use self::{
    agents::{AgentsPage, ReadAgents},
    overview::{Board, Overview},
    plan::{PlanPage, ReadPlan},
    queue::{Queues, ReadQueues},
    task_detail::{GetTaskDetail, TaskPage},
    today::{ReadToday, Today},
};
