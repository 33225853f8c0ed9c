//! `--format` and `--output`, and which goes with which.

use std::path::{Path, PathBuf};

use anyhow::{bail, ensure};
use clap::{Arg, ArgAction, ArgMatches, Command, ValueEnum, value_parser};

use crate::report::claim::Claim;
use crate::report::gate::Gate;
use crate::report::{github, html, human, json, junit, markdown};

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(super) enum Format {
    /// For a terminal or a log
    Human,
    /// Results with their evidence, for `report` and `diff`
    Json,
    /// JUnit XML
    Junit,
    /// Annotations and a step summary for GitHub Actions
    Github,
    /// Scores and tables
    Markdown,
    /// One self-contained page
    Html,
    /// A few lines to publish about a whole run
    Claim,
    /// The claim as an SVG image
    Badge,
}

impl Format {
    pub fn render(self, gate: &Gate) -> anyhow::Result<String> {
        Ok(match self {
            Self::Human => human::full(gate),
            Self::Json => json::write(&gate.to_store())?,
            Self::Junit => junit::write(gate)?,
            Self::Github => github::annotations(gate),
            Self::Markdown => markdown::write(gate),
            Self::Html => html::write(gate)?,
            Self::Claim => Claim::of(gate.results)?.to_string(),
            Self::Badge => Claim::of(gate.results)?.badge(),
        })
    }

    /// Whether this is a document, which nothing else may share a stream with.
    pub fn is_document(self) -> bool {
        !matches!(self, Self::Human | Self::Github)
    }

    fn of(path: &Path) -> Option<Self> {
        match path.extension()?.to_str()?.to_ascii_lowercase().as_str() {
            "txt" | "log" => Some(Self::Human),
            "json" => Some(Self::Json),
            "xml" => Some(Self::Junit),
            "md" => Some(Self::Markdown),
            "html" | "htm" => Some(Self::Html),
            "svg" => Some(Self::Badge),
            _ => None,
        }
    }
}

/// For a command whose output is not a set of results.
#[derive(Clone, Copy, Default, ValueEnum)]
pub(super) enum PlainFormat {
    #[default]
    Human,
    Json,
}

/// For one whose output also makes a page.
#[derive(Clone, Copy, Default, ValueEnum)]
pub(super) enum TableFormat {
    #[default]
    Human,
    Json,
    Markdown,
}

/// A format with its file, or with none for stdout.
type Pair = (Format, Option<PathBuf>);

#[derive(Debug, Clone)]
enum Given {
    Format(Format),
    Output(PathBuf),
}

/// The two options in the order given, which clap's derive would lose.
#[derive(Debug, Clone, Default)]
pub(super) struct FormatArgs(Vec<Given>);

impl FormatArgs {
    pub fn pairs(&self) -> anyhow::Result<Vec<Pair>> {
        let is_format = |given: &Given| matches!(given, Given::Format(_));
        let formats = self.0.iter().filter(|given| is_format(given)).count();
        // `--output FILE --format F` reads as well as the other way round.
        let reversed = 2 * formats == self.0.len() && !self.0.first().is_some_and(is_format);
        let mut pairs = Vec::new();
        for group in self.0.chunk_by(|a, b| reversed || is_format(a) || !is_format(b)) {
            let (mut formats, mut files) = (Vec::new(), Vec::new());
            for given in group {
                match given {
                    Given::Format(format) => formats.push(*format),
                    Given::Output(path) => files.push(path),
                }
            }
            pairs.extend(pair(formats, files)?);
        }
        let shown = || pairs.iter().filter(|(_, path)| path.is_none());
        ensure!(
            shown().count() < 2 || !shown().any(|(format, _)| format.is_document()),
            "two formats cannot share standard output; put `--output FILE` after one of them"
        );
        Ok(pairs)
    }
}

/// Pairs some formats with the files that follow them.
fn pair(mut formats: Vec<Format>, files: Vec<&PathBuf>) -> anyhow::Result<Vec<Pair>> {
    // Where the order leaves any doubt, a file's ending decides.
    let doubt = formats.len() != 1 || files.len() != 1 || formats == [Format::Github];
    let claim = |path: &Path| Format::of(path).filter(|format| doubt && format.is_document());
    formats.retain(|format| !files.iter().any(|path| claim(path) == Some(*format)));
    let unclaimed = files.iter().filter(|path| claim(path).is_none()).count();
    let mut filed = formats.split_off(formats.len().saturating_sub(unclaimed)).into_iter();
    let mut pairs: Vec<Pair> = formats.into_iter().map(|format| (format, None)).collect();
    for path in files {
        let Some(format) = claim(path).or_else(|| filed.next()).or_else(|| Format::of(path)) else {
            bail!(
                "put `--format` before `--output {}`, or end the name in .json, .xml, .md or .html",
                path.display()
            );
        };
        pairs.push((format, (path != "-").then(|| path.clone())));
    }
    Ok(pairs)
}

impl clap::FromArgMatches for FormatArgs {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let places = |id| matches.indices_of(id).into_iter().flatten();
        let formats = matches.get_many("format").into_iter().flatten().copied().map(Given::Format);
        let outputs = matches.get_many("output").into_iter().flatten().cloned().map(Given::Output);
        let mut given: Vec<_> =
            places("format").zip(formats).chain(places("output").zip(outputs)).collect();
        given.sort_by_key(|(place, _)| *place);
        Ok(Self(given.into_iter().map(|(_, given)| given).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        *self = Self::from_arg_matches(matches)?;
        Ok(())
    }
}

impl clap::Args for FormatArgs {
    fn augment_args(command: Command) -> Command {
        let option = |id| Arg::new(id).long(id).action(ArgAction::Append).help_heading("Output");
        let format = option("format").value_name("FORMAT").value_parser(value_parser!(Format));
        let output = option("output").value_name("FILE").value_parser(value_parser!(PathBuf));
        command.arg(format.help("Write the results in this format; repeat it for several")).arg(
            output
                .help("Write the format before it to FILE; alone, FILE's ending picks the format"),
        )
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}
