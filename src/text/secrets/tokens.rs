//! Tokens whose issuers give them a telling start.

use super::run_length;
use super::values::{is_ordinary, looks_random};
use aho_corasick::{AhoCorasick, MatchKind};
use std::ops::Range;
use std::sync::LazyLock;

/// What must follow a start for it to be a token.
#[derive(Clone, Copy)]
enum Body {
    /// No word starts so; anything that is no placeholder will do.
    Any,
    /// Names start so too, so it takes this many random characters.
    Random(usize),
    /// Exactly this many capitals and digits.
    Capitals(usize),
    /// Parts with dots or slashes between them.
    Parts(usize),
    /// The start is only a label, and stays.
    Labelled,
}

const SHAPES: &[(&str, Body)] = &[
    ("ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- gldt- glrt- glptt- gloas-", Body::Any),
    ("sk_live_ sk_test_ rk_live_ rk_test_ whsec_ sq0atp- sq0csp- shpat_ shpss_ shpca_ shppa_", Body::Any),
    ("xoxb- xoxp- xoxa- xoxr- xoxs- xoxe- xapp-1- xkeysib- GOCSPX- AGE-SECRET-KEY-1", Body::Any),
    ("sk-ant- sk-proj- sk-svcacct- sk-admin- sk-or-v1- pypi-AgE rubygems_ dckr_pat_ tskey-", Body::Any),
    (
        "dop_v1_ doo_v1_ dor_v1_ pscale_tkn_ pscale_pw_ lin_api_ sntrys_ sntryu_ sb_secret_ PMAK- ATATT3",
        Body::Any,
    ),
    (
        "sk- gsk_ xai- pplx- hf_ r8_ npm_ glsa_ glc_ sbp_ ntn_ pul- dapi AIza ABSK nfp_ figd_",
        Body::Random(20),
    ),
    ("AKIA ASIA ABIA ACCA", Body::Capitals(16)),
    ("SG. eyJ", Body::Parts(2)),
    ("ya29. hvs. hvb. dp.pt. dp.st. hooks.slack.com/services/ discord.com/api/webhooks/", Body::Parts(1)),
];
/// Their blanks keep these out of the table.
const LABELS: [&str; 4] = ["Bearer ", "bearer ", "Basic ", "AccountKey="];

struct Starts {
    finder: AhoCorasick,
    bodies: Vec<Body>,
}

static STARTS: LazyLock<Starts> = LazyLock::new(|| {
    let shapes = SHAPES.iter().flat_map(|(starts, body)| starts.split(' ').map(|start| (start, *body)));
    let (starts, bodies): (Vec<&str>, Vec<Body>) =
        shapes.chain(LABELS.map(|label| (label, Body::Labelled))).unzip();
    let mut builder = AhoCorasick::builder();
    builder.match_kind(MatchKind::LeftmostLongest).kind(Some(aho_corasick::AhoCorasickKind::ContiguousNFA));
    Starts { finder: builder.build(starts).expect("the starts are few"), bodies }
});

pub(super) fn spans(text: &str) -> Vec<Range<usize>> {
    let mut spans = Vec::new();
    let mut read_to = 0;
    for found in STARTS.finder.find_iter(text) {
        let before = &text[..found.start()];
        let is_in_a_word = before.ends_with(|c: char| c.is_ascii_alphanumeric()) && !before.ends_with("\\n");
        if is_in_a_word || found.start() < read_to {
            continue;
        }
        let body = STARTS.bodies[found.pattern()];
        let rest = &text[found.end()..];
        let candidate = rest[..run_length(rest, |c| body.takes(c))].trim_end_matches('.');
        read_to = found.end() + candidate.len();
        if body.fits(candidate) {
            let start = if matches!(body, Body::Labelled) { found.end() } else { found.start() };
            spans.push(start..read_to);
        } else if matches!(body, Body::Labelled) {
            // What follows the label may be a token by its own start.
            read_to = found.end();
        }
    }
    spans
}

impl Body {
    fn takes(self, c: char) -> bool {
        let further = match self {
            Self::Any | Self::Random(_) => "_-",
            Self::Capitals(_) => "",
            Self::Parts(_) => "_-./",
            Self::Labelled => "_-./+=~",
        };
        c.is_ascii_alphanumeric() || further.contains(c)
    }

    fn fits(self, body: &str) -> bool {
        let has_digit = body.contains(|c: char| c.is_ascii_digit());
        let is_unspoken = |run: &str| run.len() >= 20 && run.contains(char::is_uppercase);
        let is_random = looks_random(body) || body.split(['_', '-']).any(is_unspoken);
        let fits = match self {
            Self::Any => body.len() >= 8 && (has_digit || body.len() >= 20),
            Self::Random(shortest) => body.len() >= shortest && is_random,
            Self::Capitals(length) => body.len() == length && !body.contains(char::is_lowercase),
            Self::Parts(fewest) => body.len() >= 24 && is_random && body.split('.').count() >= fewest,
            Self::Labelled => body.len() >= 16 && looks_random(body),
        };
        fits && !is_ordinary(body) && !body.ends_with("EXAMPLE")
    }
}
