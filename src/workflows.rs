//! The workflows, as data. `engine::flow` leads a run through them.

use crate::protocol::Stage;

pub struct Workflow {
    pub name: &'static str,
    /// What to say to a user who gave it nothing; `None` if it needs nothing.
    pub usage: Option<&'static str>,
    pub phases: &'static [Phase],
    /// Whether `sweMinutes` holds for it.
    pub timed: bool,
}

pub struct Phase {
    pub name: &'static str,
    pub instructions: &'static str,
    pub rights: Rights,
    pub lead: Lead,
    pub exit: Exit,
}

/// What the model may do, within the chat's mode.
#[derive(Clone, Copy, PartialEq)]
pub enum Rights {
    Read,
    Stage,
    EditTests,
    All,
    /// The debugger's tools too.
    Debug,
}

/// What the host works out for the model as a phase begins.
#[derive(Clone, Copy, PartialEq)]
pub enum Lead {
    Nothing,
    Candidates,
    Framework,
    Diff,
    DebugState,
}

/// What must happen for a phase to be over.
#[derive(Clone, Copy, PartialEq)]
pub enum Exit {
    Answer,
    /// The user approves the answer.
    Approval,
    /// The tests pass. The model is called only to repair.
    Tests,
    /// The user accepts the staged edits. The model is called only to amend them.
    Review,
    /// Every part of the diff has had its answer.
    Findings,
    /// The debugged program has ended.
    ProgramEnded,
}

macro_rules! phase {
    ($name:literal, $file:literal, $rights:ident, $lead:ident, $exit:ident) => {
        Phase {
            name: $name,
            instructions: include_str!(concat!("prompt/phases/", $file, ".md")),
            rights: Rights::$rights,
            lead: Lead::$lead,
            exit: Exit::$exit,
        }
    };
}

pub const ALL: [Workflow; 5] = [
    Workflow {
        name: "swe",
        usage: Some("Describe the bug, or paste its stack trace, after /swe."),
        phases: &[
            phase!("understand", "understand", Read, Nothing, Answer),
            phase!("locate", "locate", Read, Candidates, Answer),
            phase!("plan", "fix_plan", Read, Nothing, Approval),
            phase!("implement", "implement", All, Nothing, Answer),
            phase!("verify", "repair_code", All, Nothing, Tests),
        ],
        timed: true,
    },
    Workflow {
        name: "compose",
        usage: Some("Describe the change after /compose."),
        phases: &[
            phase!("survey", "survey", Read, Nothing, Answer),
            phase!("plan", "change_plan", Read, Nothing, Approval),
            phase!("edit", "stage", Stage, Nothing, Answer),
            phase!("review", "restage", Stage, Nothing, Review),
        ],
        timed: false,
    },
    Workflow {
        name: "test",
        usage: Some("Name the file to test, as in `/test src/cart.py`."),
        phases: &[
            phase!("write", "write_tests", EditTests, Framework, Answer),
            phase!("run", "repair_tests", EditTests, Nothing, Tests),
        ],
        timed: false,
    },
    Workflow {
        name: "review-pr",
        usage: Some("Give the request's number, as in `/review-pr 12`."),
        phases: &[phase!("review", "review", Read, Diff, Findings)],
        timed: false,
    },
    Workflow {
        name: "debug",
        usage: None,
        phases: &[phase!("debug", "debug", Debug, DebugState, ProgramEnded)],
        timed: false,
    },
];

pub fn named(name: &str) -> Option<&'static Workflow> {
    ALL.iter().find(|workflow| workflow.name == name)
}

pub fn phase_at(stage: &Stage) -> Option<&'static Phase> {
    named(&stage.workflow)?.phases.get(stage.at)
}

impl Exit {
    /// Whether it is tried before the model has a turn.
    pub fn comes_first(self) -> bool {
        matches!(self, Self::Tests | Self::Review)
    }
}
