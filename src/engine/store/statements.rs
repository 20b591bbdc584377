//! The statements that a task's events make.

use super::{
    reader::Reader,
    sql::{self, Columns, Conditions},
};
use crate::domain::{
    Detail, Effect, Event, Task, TaskHistory, TaskId,
    error::Result,
    findings::KeptFindings,
    signing::{
        signature,
        signers::Signers,
        statement::{Chain, StatementKind},
    },
};

impl Reader<'_> {
    /// Calls `each` with the bytes of every statement of a task, oldest first, and with its event.
    pub fn scan_statements(
        &self,
        task: &TaskId,
        mut each: impl FnMut(String, Event, Detail) -> Result<()>,
    ) -> Result<Chain> {
        let mut conditions = Conditions::default();
        conditions.compare("correlation_id =", Some(&**task));
        conditions.compare("seq <=", Some(self.head.last.seq));
        let effects = Effect::ALL.iter().filter(|effect| StatementKind::of(**effect).is_some());
        conditions.among("effect IN", effects.map(|effect| effect.as_str()));
        let index = self.db.using_index(Some("events_by_correlation_id"));
        let query = format!("SELECT seq FROM events {index} {} ORDER BY seq", conditions.clause());
        let mut chain = Chain::default();
        for seq in sql::all(self.db, &query, &conditions.params, |row| row.number(0))? {
            let event = self.event_at(seq)?;
            let detail = event.parse_detail()?;
            if let Some((_, bytes)) = chain.add_event(&self.head.log_id, &event, &detail) {
                each(bytes, event, detail)?;
            }
        }
        Ok(chain)
    }

    /// The task's findings. With `signers`, only those that their writer's key has signed.
    pub fn findings_signed_by(
        &self,
        task: &Task,
        signers: Option<&Signers>,
    ) -> Result<KeptFindings> {
        let Some(signers) = signers.filter(|_| task.was_judged()) else {
            return self.findings(task);
        };
        let mut findings = KeptFindings::default();
        self.scan_statements(&task.id, |bytes, event, detail| {
            if let Some(signed) =
                detail.signature.as_ref().filter(|_| event.known_effect() == Some(Effect::Judged))
                && signers.check(&event.from_agent, &signed.key, signed.signed_at).is_ok()
                && signature::check(&bytes, &signed.key, &signed.sshsig).is_ok()
            {
                findings.add(task, &event.from_agent, event.seq, &detail);
            }
            Ok(())
        })?;
        Ok(findings)
    }
}
