//! Making a task's receipt, reading one from a directory, and comparing it with a repository.

use std::{
    fs::{self, File},
    io::{self, Read},
    path::Path,
};

use super::{
    git::{
        Repo,
        same_change::{ChangeComparer, DeliveredPatch},
        trailers::{self, Trailed},
    },
    workspace::Workspace,
};
use crate::{
    domain::{
        CommitId, TaskStep,
        error::{Code, Error, Result},
        excerpt, limits,
        phrase::phrase,
        signing::{
            account::Account,
            checked::MOST_STATEMENTS,
            receipt_files::{ReceiptFiles, TEXTS},
        },
    },
    engine::ops::task::{ReadStatements, TaskRecord},
};

/// The largest patch, and as much text as the log gives for one task.
const RECEIPT_BYTES: usize = limits::ARTIFACT_BYTES + 2 * limits::TEXTS_BYTES;

impl Workspace<'_> {
    /// `name` names a task, or a commit that holds one.
    pub fn receipt_of(&self, name: &str) -> Result<ReceiptFiles> {
        let task = self.task_or_commit(name)?;
        if !task.state.is_done() {
            let message = format!(
                "task {} is {}, and only work that was applied or accepted has a receipt",
                task.number, task.state
            );
            let hint =
                phrase!["See what it waits for with ", TaskStep::Status.on(task.number), "."];
            return Err(Error::new(Code::WrongState, message, hint).with("state", task.state));
        }
        let patch = task.patch.as_ref().map(|_| match self.delivered_patch(&task) {
            Err(error) if error.code == Code::Redacted => Ok(None),
            patch => patch.map(|patch| Some(patch.0)),
        });
        let statements =
            self.client.get(&ReadStatements { task: format!("#{}", task.number) })?.statements;
        Ok(ReceiptFiles::of(statements, patch.transpose()?))
    }

    /// The log finds a commit only by looking at every applied task, so git's trailers are asked first.
    fn task_or_commit(&self, name: &str) -> Result<TaskRecord> {
        let is_hash = name.parse::<CommitId>().is_ok() && name.parse::<u64>().is_err();
        let repo = is_hash.then(|| self.repo().ok().flatten()).flatten();
        match repo.map(|repo| trailers::tasks_of(&repo, name)).transpose()?.flatten() {
            Some((_, tasks)) if tasks.len() == 1 => self.task(&tasks[0]),
            _ => self.brief(name, None).map(|brief| brief.task),
        }
    }
}

/// The directory appears whole or not at all, and nothing is replaced.
pub fn write_receipt(files: &ReceiptFiles, dir: &Path) -> Result<()> {
    if dir.exists() && !fs::read_dir(dir).is_ok_and(|mut entries| entries.next().is_none()) {
        let message = format!("{} already exists, and is left as it is", dir.display());
        return Err(Error::new(Code::AlreadyExists, message, "Name a new or an empty directory."));
    }
    let write = || {
        let dir = std::path::absolute(dir)?;
        let parent = dir.parent().unwrap_or(&dir);
        fs::create_dir_all(parent)?;
        let temp = tempfile::Builder::new().prefix(".receipt-").tempdir_in(parent)?;
        let new = temp.path().join("new");
        fs::create_dir_all(new.join(TEXTS))?;
        files.0.iter().try_for_each(|(path, bytes)| fs::write(new.join(path), bytes))?;
        let _ = fs::remove_dir(&dir);
        fs::rename(new, dir)
    };
    write().map_err(|cause| Error::io(format!("write {}", dir.display()), &cause))
}

/// Only regular files are read, so a link or a pipe counts as missing.
pub fn read_receipt(dir: &Path) -> Result<ReceiptFiles> {
    let unreadable =
        |cause: io::Error| Error::io(format!("read the receipt {}", dir.display()), &cause);
    let (mut files, mut size_bytes) = (ReceiptFiles::default(), 0);
    let texts = fs::read_dir(dir.join(TEXTS))
        .into_iter()
        .flatten()
        .map(|entry| (format!("{TEXTS}/"), entry));
    let entries =
        fs::read_dir(dir).map_err(unreadable)?.map(|entry| (String::new(), entry)).chain(texts);
    for ((prefix, entry), count) in entries.zip(1..) {
        limits::check_count("files in the receipt", count, 4 * MOST_STATEMENTS)?;
        let entry = entry.map_err(unreadable)?;
        let path = prefix + &entry.file_name().to_string_lossy();
        if ReceiptFiles::may_have(&path) && entry.file_type().map_err(unreadable)?.is_file() {
            let (mut bytes, room) = (Vec::new(), (RECEIPT_BYTES - size_bytes) as u64 + 1);
            size_bytes += File::open(entry.path())
                .and_then(|file| file.take(room).read_to_end(&mut bytes))
                .map_err(unreadable)?;
            limits::check_size("the receipt", size_bytes, RECEIPT_BYTES).map_err(|error| {
                Error { hint: "Check that this is the right directory.".into(), ..error }
            })?;
            files.0.insert(path, bytes);
        }
    }
    Ok(files)
}

/// Returns the commits that hold the receipt's change, and what is wrong with any that should.
pub fn compare_with_commits(
    repo: &Repo,
    named: Option<&str>,
    account: &Account,
    patch: Option<&[u8]>,
) -> Result<(Vec<CommitId>, Vec<String>)> {
    if account.patch_sha256.is_none() {
        return Ok((
            Vec::new(),
            vec!["the task has no patch, so no commit can hold it".to_owned()],
        ));
    }
    let commits = match commits_of(repo, named, account)? {
        Ok(commits) => commits,
        Err(problem) => return Ok((Vec::new(), vec![problem])),
    };
    let (comparer, mut matching, mut problems) =
        (ChangeComparer::new(repo)?, Vec::new(), Vec::new());
    for commit in commits {
        let (base, tree) = (account.base_commit.as_ref(), account.delivered_tree.as_deref());
        let difference = match patch {
            Some(bytes) => comparer.difference(&commit, &[DeliveredPatch { bytes, base, tree }])?,
            None => account.doubt_without_patch(&commit.id).map(str::to_owned),
        };
        match difference {
            Some(difference) => problems.push(format!("commit {:.12} {difference}", commit.id)),
            None => matching.push(commit.id),
        }
    }
    Ok((matching, problems))
}

/// The task's commits, or why there are none. After an amend, git still has the commit that was applied, so
/// the search begins at `HEAD`.
fn commits_of(
    repo: &Repo,
    named: Option<&str>,
    account: &Account,
) -> Result<Result<Vec<Trailed>, String>> {
    const NO_COMMIT: &str = "no commit in the repository's history is the task's; fetch its branch, or name it with --commit";
    let only = |id: &CommitId| {
        Ok(trailers::of_commit(repo, id)?.map(|it| vec![it]).ok_or_else(|| NO_COMMIT.to_owned()))
    };
    if let Some(name) = named {
        let missing = || {
            Error::new(
                Code::NotFound,
                format!("the repository has no commit {}", excerpt(name)),
                "Check the name.",
            )
        };
        return only(&repo.commit_named(name)?.ok_or_else(missing)?);
    }
    let Some(head) = repo.head()? else { return Ok(Err(NO_COMMIT.to_owned())) };
    let is_of_task = |commit: &Trailed| {
        commit.marks.iter().any(|mark| {
            mark.anchor.task.as_ref() == Some(&account.task)
                && mark.log_id.as_ref().is_none_or(|id| *id == account.log)
        })
    };
    let search = |from| {
        Ok::<_, Error>(
            trailers::trailed(repo, from, Some(&account.task))?
                .into_iter()
                .filter(is_of_task)
                .collect::<Vec<_>>(),
        )
    };
    let found = search(Some(&head))?;
    if !found.is_empty() {
        return Ok(Ok(found));
    } else if let Some(applied) = &account.commit
        && repo.contains(&head, applied)?
    {
        return only(applied);
    }
    // A commit ahead of HEAD counts, because the checkout merely lags. One on a branch that has diverged
    // does not, because HEAD may hold an amended copy of it.
    let (mut ahead, mut aside) = (Vec::new(), None);
    for commit in search(None)? {
        match repo.contains(&commit.id, &head)? {
            true => ahead.push(commit),
            false => aside = Some(commit.id),
        }
    }
    Ok(match aside {
        _ if !ahead.is_empty() => Ok(ahead),
        Some(id) => Err(format!(
            "the task's commit {id:.12} is not in HEAD's history; check out its branch, or name it with --commit"
        )),
        None => Err(NO_COMMIT.to_owned()),
    })
}
