//! Finds the paths that a Rust file names, with each import and `super` resolved.

use std::collections::HashMap;

use proc_macro2::{Delimiter, TokenStream, TokenTree};

pub struct SourceFile {
    /// Its path from `src/`.
    pub name: String,
    /// Without its unit tests.
    pub text: String,
    /// Such as `crate::domain::Task`, `std::fs::read` or `println!`.
    pub paths: Vec<String>,
    /// Its string literals, with their quotes. Doc comments are left out.
    pub strings: Vec<String>,
}

#[derive(Default)]
struct Scanner {
    paths: Vec<Vec<String>>,
    /// The path that each imported name, or each child module, stands for.
    imports: HashMap<String, Vec<String>>,
    strings: Vec<String>,
}

impl SourceFile {
    pub fn parse(name: &str, text: &str) -> Self {
        let text = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
        let mut scanner = Scanner::default();
        scanner.scan(text.parse().unwrap());
        let module = module_of(name);
        let paths = scanner.paths.iter().map(|path| scanner.absolute(&module, path)).collect();
        Self { name: name.to_owned(), text: text.to_owned(), paths, strings: scanner.strings }
    }

    pub fn module(&self) -> String {
        module_of(&self.name)
    }
}

/// Whether `path` is `prefix`, or something inside it.
pub fn is_within(path: &str, prefix: &str) -> bool {
    path.strip_prefix(prefix).is_some_and(|rest| rest.is_empty() || rest.starts_with("::"))
}

fn module_of(file: &str) -> String {
    let path = format!("crate/{}", file.trim_end_matches(".rs"));
    path.trim_end_matches("/mod").trim_end_matches("/lib").replace('/', "::")
}

impl Scanner {
    fn scan(&mut self, stream: TokenStream) {
        let tokens: Vec<_> = stream.into_iter().collect();
        let mut at = 0;
        while let Some(token) = tokens.get(at) {
            at += 1;
            match token {
                TokenTree::Ident(word) if word == "doc" && at == 1 && tokens.len() == 3 => return,
                TokenTree::Group(group) if !is_visibility(&tokens[..at]) => {
                    self.scan(group.stream());
                }
                TokenTree::Literal(literal) => self.strings.push(literal.to_string()),
                TokenTree::Ident(word) if word == "use" => self.import(&[], &tokens[at..]),
                TokenTree::Ident(word) if word == "mod" => {
                    let child = tokens[at].to_string();
                    self.imports.insert(child.clone(), vec!["self".to_owned(), child]);
                }
                TokenTree::Ident(_) => {
                    let (mut path, length) = read_path(&tokens[at - 1..]);
                    at += length - 1;
                    let is_macro = is_punct(tokens.get(at), '!')
                        && matches!(tokens.get(at + 1), Some(TokenTree::Group(_)));
                    if is_macro && path.len() == 1 {
                        path[0].push('!');
                    }
                    if is_macro || path.len() > 1 {
                        self.paths.push(path);
                    }
                }
                _ => {}
            }
            if matches!(token, TokenTree::Ident(word) if word == "use") {
                // `use<>` is a bound on a type, and no import.
                let is_import = !is_punct(tokens.get(at), '<');
                at += tokens[at..]
                    .iter()
                    .take_while(|it| is_import && !is_punct(Some(it), ';'))
                    .count();
            }
        }
    }

    /// Reads one tree of a `use`, such as `std::{env, fs as files}`.
    fn import(&mut self, prefix: &[String], tokens: &[TokenTree]) {
        let (segments, length) = read_path(tokens);
        let mut path = [prefix, &segments].concat();
        match &tokens[length..] {
            [_, _, TokenTree::Group(group), ..] if is_separator(&tokens[length..]) => {
                let inner: Vec<_> = group.stream().into_iter().collect();
                for tree in inner.split(|token| is_punct(Some(token), ',')) {
                    self.import(&path, tree);
                }
            }
            _ if segments.is_empty() => {}
            rest => {
                path.pop_if(|last| last == "self");
                let name = match rest {
                    [TokenTree::Ident(word), alias, ..] if word == "as" => alias.to_string(),
                    _ => path.last().unwrap().clone(),
                };
                self.imports.entry(name).or_insert_with(|| path.clone());
                self.paths.push(path);
            }
        }
    }

    fn absolute(&self, module: &str, path: &[String]) -> String {
        let path = match self.imports.get(&path[0]) {
            Some(imported) => [imported, &path[1..]].concat(),
            None => path.to_vec(),
        };
        let supers = path.iter().take_while(|segment| *segment == "super").count();
        if supers == 0 && path[0] != "self" {
            return path.join("::");
        }
        let mut whole: Vec<_> = module.split("::").map(str::to_owned).collect();
        whole.truncate(whole.len() - supers);
        whole.extend_from_slice(&path[supers.max(1)..]);
        whole.join("::")
    }
}

/// The segments of the path that `tokens` begin with, and how many tokens that takes.
fn read_path(tokens: &[TokenTree]) -> (Vec<String>, usize) {
    let (mut segments, mut length, mut next) = (Vec::new(), 0, 0);
    while let Some(TokenTree::Ident(word)) = tokens.get(next) {
        segments.push(word.to_string());
        length = next + 1;
        if !is_separator(&tokens[length..]) {
            break;
        }
        next = length + 2;
    }
    (segments, length)
}

fn is_separator(tokens: &[TokenTree]) -> bool {
    is_punct(tokens.first(), ':') && is_punct(tokens.get(1), ':')
}

fn is_punct(token: Option<&TokenTree>, wanted: char) -> bool {
    matches!(token, Some(TokenTree::Punct(punct)) if punct.as_char() == wanted)
}

/// Whether `tokens` end with something like `pub(in crate::engine)`, which imports nothing.
fn is_visibility(tokens: &[TokenTree]) -> bool {
    matches!(tokens, [.., TokenTree::Ident(word), TokenTree::Group(group)]
        if word == "pub" && group.delimiter() == Delimiter::Parenthesis)
}
