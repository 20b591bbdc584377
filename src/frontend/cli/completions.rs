//! `batonlog completions`.

use std::collections::BTreeSet;

use clap_complete::Shell;

use super::{complete, exit::Exit, session::Session};
use crate::domain::error::Result;

// What each script needs to offer the log's tasks and agents. Other agents chose those names, so
// none of them is ever evaluated.
const BASH: &str = r#"
_batonlog_with_log() {
    local found value words=("${COMP_WORDS[@]:1:COMP_CWORD}")
    [[ ${words[COMP_CWORD - 1]} == = ]] && words+=("")
    if found=$(command batonlog complete-word -- "${words[@]}" 2>/dev/null); then
        COMPREPLY=()
        while IFS=$'\t' read -r value _; do
            [[ -n $value ]] && COMPREPLY+=("$(printf %q "$value")")
        done <<< "$found"
        if [[ -n $found || -n $2 ]]; then
            compopt +o default +o bashdefault 2>/dev/null
            return 0
        fi
    fi
    _batonlog "$@"
}
complete -F _batonlog_with_log -o bashdefault -o default batonlog
"#;
const FISH: &str = r#"
function __batonlog_from_log
    set -l typed (commandline -ct)
    command batonlog complete-word -- (commandline -opc)[2..] "$typed" 2>/dev/null
end
"#;
const FISH_OFFER: &str =
    "complete -c batonlog -n '__batonlog_from_log >/dev/null' -f -k -a '(__batonlog_from_log)'";
const ZSH_START: &str = "\n_batonlog() {\n";
const ZSH: &str = r#"    local found
    if found=$(command batonlog complete-word -- "${(@Q)words[2,CURRENT]}" 2>/dev/null); then
        local -a values=(${(f)found})
        values=("${(@)${(@)values//:/\\:}/$'\t'/:}")
        _describe -V 'value' values
        return
    fi
"#;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  batonlog completions bash > ~/.local/share/bash-completion/completions/batonlog
  batonlog completions zsh > ~/.zfunc/_batonlog      # a directory in $fpath
  batonlog completions fish > ~/.config/fish/completions/batonlog.fish

In bash, zsh and fish, it also offers the tasks and agents of your store.")]
pub struct Args {
    /// The shell to print the script for
    shell: Shell,
}

impl Args {
    pub fn run(self, session: &Session, mut root: clap::Command) -> Result<Exit> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut root, "batonlog", &mut script);
        let script = String::from_utf8_lossy(&script);
        session.show_file(&match self.shell {
            Shell::Bash => format!("{script}{BASH}"),
            Shell::Fish => {
                let mut options = BTreeSet::new();
                complete::add_options_with_log_values(&root, &mut options);
                let options: String = options.iter().map(|name| format!(" -l {name}")).collect();
                // After an option, fish offers only what is registered for that option.
                format!("{script}{FISH}{FISH_OFFER}\n{FISH_OFFER} -r{options}\n")
            }
            Shell::Zsh => script.replacen(ZSH_START, &format!("{ZSH_START}{ZSH}"), 1),
            _ => script.into_owned(),
        })
    }
}
