//! The kinds of finding. Their names are stable: scripts and SARIF consumers rely on them.

use serde::{Serialize, Serializer};

macro_rules! codes {
    ($($variant:ident $name:literal: $summary:literal, $fix:literal;)+) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
        pub(crate) enum Code { $($variant),+ }

        impl Code {
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name),+ }
            }

            pub fn summary(self) -> &'static str {
                match self { $(Self::$variant => $summary),+ }
            }

            pub fn fix(self) -> &'static str {
                match self { $(Self::$variant => $fix),+ }
            }
        }
    };
}

codes! {
    UnreadableFile "unreadable-file":
        "The config is no regular file, or cannot be opened.",
        "Make it a regular file that the agent can read.";
    InvalidSyntax "invalid-syntax":
        "The config does not parse.",
        "Correct the syntax at that place.";
    WrongEncoding "wrong-encoding":
        "The config has a byte order mark or is not UTF-8.",
        "Save the file as UTF-8 with no byte order mark.";
    Comment "comment":
        "The config has a comment, and the engine wants strict JSON.",
        "Remove the comment.";
    UnreadFile "unread-file":
        "The engine does not read hooks from this file.",
        "Move the hooks to the file that the engine reads.";
    MisplacedEvents "misplaced-events":
        "The events stand inside a key that the engine does not read, or outside the one that it does.",
        "Add, remove or correct the `hooks` wrapper. Letter case counts.";
    BadSetting "bad-setting":
        "A setting beside the hooks is missing, refused or of the wrong type.",
        "Correct or remove the setting.";
    BadManifest "bad-manifest":
        "A plugin's manifest is missing or flawed, or gives hooks that the engine does not read.",
        "Correct the manifest. A path in it starts with `./`, at the plugin's root.";
    HooksDisabled "hooks-disabled":
        "The config switches hooks off.",
        "Remove the switch if the hooks should run.";
    UnknownEvent "unknown-event":
        "The engine has no event of this name.",
        "Use one of the engine's own event names. Letter case counts.";
    UnknownKey "unknown-key":
        "The engine ignores this key.",
        "Remove the key or correct its name.";
    ReplacedHooks "replaced-hooks":
        "Other hooks take the place of these.",
        "List all of an event's hooks in one place, under names of their own.";
    BadEntry "bad-entry":
        "A list, group or entry has the wrong shape, or a value the wrong type.",
        "Write the entry as the engine documents it.";
    WrongType "wrong-hook-type":
        "The engine runs no hook of this type on this event.",
        "Make it a command hook, or move it to another event.";
    DuplicateHook "duplicate-hook":
        "A hook is listed twice.",
        "Remove one of them.";
    BadMatcher "bad-matcher":
        "The engine cannot use the matcher.",
        "Write a tool's name or a regular expression, or leave the matcher out to select all.";
    BadFilter "bad-filter":
        "The entry's filter lets nothing through.",
        "Give each rule an entry of its own, on an event that is about a call.";
    WrongTool "wrong-tool":
        "The matcher misses the tool that it seems to be meant for.",
        "Use the engine's own name for the tool, and test its arguments in the script.";
    CommandFilter "command-filter":
        "A guard is filtered by the command's text, so other spellings pass it by.",
        "Drop the filter and decide in the script.";
    TimeoutUnit "timeout-unit":
        "The timeout seems to be in the wrong unit.",
        "Convert the number to the engine's unit.";
    BackgroundGuard "background-guard":
        "A guard runs in the background, so it cannot deny.",
        "Remove `async`.";
    MissingScript "missing-script":
        "The script does not exist.",
        "Correct the path, or add the script.";
    ScriptNotExecutable "script-not-executable":
        "The script is run directly and is not executable.",
        "Run `chmod +x` on it, and commit the mode.";
    CrlfScript "crlf-script":
        "The script has Windows line endings.",
        "Save it with LF endings, and keep them so in .gitattributes.";
    RelativePath "relative-path":
        "The script is found only from the project's root.",
        "Start the path with the project's or plugin's variable, or with \"$(git rev-parse --show-toplevel)\".";
    PersonalPath "personal-path":
        "The path is in one person's home folder.",
        "Start the path from the project's root.";
    UnquotedPath "unquoted-path":
        "The command breaks where a folder's name has a space.",
        "Write \"${NAME}\", with the braces and the double quotes.";
    UnsetVariable "unset-variable":
        "The engine never sets this variable.",
        "Use the engine's own variable. A call's details come as JSON on stdin.";
    Bashism "bashism":
        "The command needs bash, and the engine runs it with sh.",
        "Use POSIX syntax, or move it to a script that starts with #!/bin/bash.";
    BadAnswer "bad-answer":
        "The command prints an answer that the engine does not understand.",
        "Print the engine's own form of answer, or nothing.";
    LostOutput "lost-output":
        "The hook only prints text, and the engine does not pass it on.",
        "Print the event's JSON answer with the text in it, or use an event that takes plain text.";
    MissingOutput "missing-output":
        "The engine needs a path from this event's hook, and gets none.",
        "Do the whole job and print the path, or move the command to another event.";
    WrongExit "wrong-exit-code":
        "A guard exits 1, which does not deny.",
        "Exit 2, with the reason on stderr.";
}

impl Code {
    /// Whether all of a file's findings of this kind are one mistake, whatever each names.
    pub fn is_a_habit(self) -> bool {
        use Code::*;
        matches!(self, DuplicateHook | RelativePath | PersonalPath | UnquotedPath | TimeoutUnit)
    }
}

impl Serialize for Code {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}
