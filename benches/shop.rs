//! A repository of twenty files, with a project file and a store of its own.

use std::{fs, path::PathBuf, process::Command};

use crate::support::{Scratch, printed};

pub struct Shop(Scratch);

impl Shop {
    pub fn new(settings: &str) -> Self {
        let shop = Self(Scratch::new());
        fs::create_dir(shop.path("shop")).unwrap();
        fs::write(shop.path(".gitconfig"), "[user]\nname = bench\nemail = bench@invalid\n")
            .unwrap();
        fs::write(shop.path("shop/batonlog.toml"), settings).unwrap();
        (0..20).for_each(|file| fs::write(shop.path(&format!("shop/{file}")), "text\n").unwrap());
        for line in ["init -q -b main", "add -A", "commit -qm base"] {
            shop.git(line);
        }
        shop
    }

    pub fn batonlog(&self, line: &str) -> Command {
        self.placed(self.0.batonlog(line))
    }

    pub fn git(&self, line: &str) -> String {
        let mut git = Command::new("git");
        git.env_clear().args(line.split(' '));
        printed(&mut self.placed(git))
    }

    fn placed(&self, mut command: Command) -> Command {
        command.env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", self.0.0.path());
        command.current_dir(self.path("shop"));
        command
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.0.path().join(name)
    }
}
