//! Where the user has a say between turns: their queued messages, and the offers to go on.

use super::TurnLoop;
use crate::agent::native::flow::{self, Next};
use crate::agent::native::stall::Stall;
use crate::agent::native::{context, guidance};
use crate::gate::CallMode;
use crate::protocol::{
    Choice, Decision, Entry, Event, Level, Message, Mode, Outcome, Question, QuestionKind, Remedy, ToolCall,
};
use std::ops::ControlFlow::{self, Break, Continue};

/// Whether the model was given new words of the user's.
#[derive(PartialEq)]
pub(super) enum Heard {
    Something,
    Nothing,
}

impl TurnLoop<'_> {
    /// Each step of a workflow has the turns of a whole run.
    pub(super) async fn follow(&mut self, next: Next) -> ControlFlow<Outcome> {
        self.count_afresh();
        let comment = match next {
            Next::Ask => return Continue(()),
            Next::End(outcome) => return Break(outcome),
            Next::Amend(comment) => comment,
        };
        if self.hear(comment).await == Heard::Something {
            return Continue(());
        }
        // A command that is typed at the question only puts the answer off.
        if self.run.chat().inbox().is_empty() {
            flow::leave(self.run);
        }
        Break(Outcome::Stopped)
    }

    pub(super) async fn check_stall(&mut self, calls: &[ToolCall]) -> ControlFlow<Outcome> {
        let run = self.run;
        let may_write = !run.mode().is_read_only() && self.call_mode() != CallMode::ReadOnly;
        let limit = run.config().settings.max_read_only_turns;
        let Some(report) = self.stall.after_turn(calls, may_write, limit) else { return Continue(()) };
        run.log().note(Level::Warning, report);
        let question = Question {
            kind: QuestionKind::Offer,
            title: "Let it go on?".to_owned(),
            remedy: Remedy::MoreReadOnlyTurns,
            ..Question::default()
        };
        let Decision::No(answer) = run.choose(question, vec![(Choice::new('y', "go on"), ())]).await else {
            return Continue(());
        };
        match self.hear(answer.comment).await {
            Heard::Something => Continue(()),
            Heard::Nothing if run.is_stopped() => Break(Outcome::Stopped),
            Heard::Nothing => Break(Outcome::Stalled),
        }
    }

    /// The run goes on to carry the plan out, or to amend it.
    pub(super) async fn offer_plan(&mut self) -> ControlFlow<Outcome> {
        if !self.run.chat().inbox().is_empty() {
            return Break(Outcome::Finished);
        }
        let question = Question {
            kind: QuestionKind::Offer,
            title: "Carry out this plan?".to_owned(),
            remedy: Remedy::WritingMode,
            ..Question::default()
        };
        let options = vec![
            (Choice::new('y', "yes, and review each edit"), Mode::Default),
            (Choice::new('c', "yes, and accept its edits"), Mode::AcceptEdits),
        ];
        match self.run.choose(question, options).await {
            Decision::Yes(Mode::AcceptEdits, _) => self.run.accept_edits_for_now(),
            Decision::Yes(mode, _) => self.run.switch_mode(mode),
            Decision::No(answer) if answer.comment.is_empty() => return Break(Outcome::Finished),
            Decision::No(answer) => {
                self.say_text(answer.comment);
                return Continue(());
            }
        }
        self.say_text("The plan is approved. Carry it out.".to_owned());
        Continue(())
    }

    /// Gives the model the comment on an answer, or else what is queued.
    async fn hear(&mut self, comment: String) -> Heard {
        if comment.is_empty() {
            return self.deliver_queued().await;
        }
        self.say_text(comment);
        Heard::Something
    }

    pub(super) async fn deliver_queued(&mut self) -> Heard {
        let mut heard = Heard::Nothing;
        while !self.run.is_stopped()
            && let Some(prompt) = self.run.chat().inbox().next_message()
        {
            match context::message(self.run, &prompt, Vec::new()).await {
                Ok(message) => {
                    self.say(message);
                    heard = Heard::Something;
                }
                Err(error) => {
                    self.run.link().remark(Level::Error, format!("{error:#}"));
                    self.run.link().emit(Event::Unsent { text: prompt.text });
                }
            }
        }
        heard
    }

    fn say_text(&mut self, text: String) {
        self.say(Message { text, ..Message::default() });
    }

    fn say(&mut self, message: Message) {
        self.run.end_unrestricted();
        guidance::each_turn(self.run);
        self.run.log().append(Entry::User(message));
        self.count_afresh();
    }

    fn count_afresh(&mut self) {
        self.stall = Stall::default();
        self.turns_left = self.run.config().settings.max_turns;
    }
}
