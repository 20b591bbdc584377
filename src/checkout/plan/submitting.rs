//! Sending a plan to the log, with the place and the defaults that the checkout gives it.

use super::file::PlanFile;
use crate::{
    checkout::{
        place::{Place, PlaceOptions},
        project::AgentRole,
        workspace::Workspace,
    },
    domain::{
        Name,
        error::{Code, Error, Result},
        phrase::{option, phrase},
        plan::PlanDefaults,
        plan_order::PlannedTask,
    },
    engine::ops::{
        Answer, Caller,
        task::{Plan, Planned},
    },
};

impl Workspace<'_> {
    /// Runs the plan of a file. An error about one of its tasks gives the file and the line.
    pub fn run_plan_file(
        &self,
        caller: Caller,
        mut file: PlanFile,
        place: PlaceOptions,
    ) -> Result<Answer<Planned>> {
        let name = file.name.take().ok_or_else(|| {
            let hint = phrase!["Give it one with ", option("name"), "."];
            Error::new(Code::Usage, "the plan has no name, which is how it is known again", hint)
        })?;
        let place = PlaceOptions { plan_file: file.path(), ..place };
        self.client.warn_all(std::mem::take(&mut file.warnings));
        let (tasks, finished) =
            (std::mem::take(&mut file.tasks), std::mem::take(&mut file.finished));
        self.run_plan(caller, name, tasks, finished, place).map_err(|error| file.locate(error))
    }

    /// `finished` are the names of work that is done already.
    pub fn run_plan(
        &self,
        mut caller: Caller,
        name: Name,
        tasks: Vec<PlannedTask>,
        finished: Vec<String>,
        place: PlaceOptions,
    ) -> Result<Answer<Planned>> {
        let mut warnings = Vec::new();
        let Place { project, branch, base_commit, checks, lander, budget_usd, .. } =
            self.place(place, &mut caller, &mut warnings)?;
        self.client.warn_all(warnings);
        let agents = self.project_of(self.repo().ok().flatten().as_ref())?.settings.agents;
        let with_role =
            |role| agents.iter().filter(|it| it.has_role(role)).map(|it| it.name.clone()).collect();
        let (to, reviewers) = (with_role(AgentRole::Work), with_role(AgentRole::Review));
        let defaults = PlanDefaults { to, reviewers, lander, budget_usd, checks };
        caller.exclude_from_key(["defaults"]);
        self.client
            .write(&caller, &Plan { name, project, branch, base_commit, tasks, finished, defaults })
    }
}
