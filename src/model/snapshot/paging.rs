//! Whether a group may wake someone, and which of its problems call for that now.

use std::time::Duration;

use crate::model::Name;
use crate::model::label::labelled_enum;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Paging {
    pub role: Role,
    /// What its history alone says of the group: 0 for a service, twice the period for a job, and
    /// `Duration::MAX` for a group that nobody needs. Prometheus remembers it while Plimsoll restarts.
    pub idle_allowance: Option<Duration>,
    pub problems: Vec<GroupProblem>,
    /// Whether the readings are too new or too incomplete to show that the group has recovered.
    pub holds_pages: bool,
    pub off_by_one: Option<OffByOne>,
}

/// What a group is to the people who run it. The configuration decides the first three.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Role {
    Muted,
    TicketOnly,
    Configured,
    /// Only command-line tools have joined it.
    Console,
    /// Its name is generated. `is_missed` if it has run for long, and no group like it would carry on.
    Throwaway {
        is_missed: bool,
    },
    Replaced {
        by: Name,
    },
    /// A similar group began after it, but the two may be separate services.
    MaybeReplaced {
        by: Name,
    },
    /// A service that has been gone for over a day, and had nothing to read then.
    Retired,
    Periodic {
        period: Duration,
    },
    Service,
    /// It is running, and counts as a service if it goes on for this much longer.
    New {
        service_in: Duration,
    },
    /// It is not running, and was never seen to run for long.
    #[default]
    Unproven,
}

impl Role {
    pub fn as_str(&self) -> &'static str {
        match self {
            Self::Muted => "muted",
            Self::TicketOnly => "ticket_only",
            Self::Configured => "configured",
            Self::Console => "console",
            Self::Throwaway { .. } => "throwaway",
            Self::Replaced { .. } => "replaced",
            Self::MaybeReplaced { .. } => "maybe_replaced",
            Self::Retired => "retired",
            Self::Periodic { .. } => "periodic",
            Self::Service => "service",
            Self::New { .. } => "new",
            Self::Unproven => "unproven",
        }
    }

    /// The wait beyond which a group with this objective pages.
    pub fn wait_limit(&self, objective: Duration) -> Duration {
        match self {
            Self::Periodic { period } => objective.max(*period * 2),
            _ => objective,
        }
    }

    pub fn if_stopped(&self) -> IfStopped {
        match self {
            Self::Configured | Self::Periodic { .. } | Self::Service => IfStopped::Page,
            Self::New { .. } => IfStopped::PageLater,
            Self::TicketOnly | Self::MaybeReplaced { .. } | Self::Retired | Self::Unproven => {
                IfStopped::Ticket
            }
            Self::Throwaway { is_missed: true } => IfStopped::Ticket,
            Self::Muted | Self::Console | Self::Throwaway { .. } | Self::Replaced { .. } => {
                IfStopped::Nothing
            }
        }
    }
}

labelled_enum! {
    /// What happens when a group stops and leaves a backlog.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub enum IfStopped {
        Page => "page",
        /// A ticket for now, and a page once it counts as a service.
        PageLater => "page_later",
        Ticket => "ticket",
        Nothing => "nothing",
    }
}

impl IfStopped {
    pub const ALL: [Self; 4] = [Self::Page, Self::PageLater, Self::Ticket, Self::Nothing];
}

#[derive(Clone, Debug, PartialEq)]
pub struct GroupProblem {
    pub reason: ProblemReason,
    pub state: ProblemState,
    /// What the rules compare with a threshold: the wait for `Growing`, and the time left for `Expiring` and
    /// `OffsetsExpiring`, in seconds; the rebalances for `Rebalancing`; the records for `Skipped`. Otherwise 1.
    pub value: f64,
    /// Set for `TopicUnowned`.
    pub topic: Option<Name>,
}

impl GroupProblem {
    pub fn new(reason: ProblemReason, state: ProblemState) -> Self {
        Self { reason, state, value: 1.0, topic: None }
    }
}

labelled_enum! {
    /// There is one for each alert about groups.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub enum ProblemReason {
        Late => "late",
        Growing => "growing",
        Expiring => "expiring",
        Losing => "losing",
        Stopped => "stopped",
        Rebalancing => "rebalancing",
        NotCommitting => "not_committing",
        TopicUnowned => "topic_unowned",
        Missing => "missing",
        Abandoned => "abandoned",
        Skipped => "skipped",
        OffsetsExpiring => "offsets_expiring",
        OffsetsExpired => "offsets_expired",
    }
}

labelled_enum! {
    /// What a problem calls for.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub enum ProblemState {
        Page => "page",
        Ticket => "ticket",
        /// A page, if Prometheus remembers the group as a service or a job from before Plimsoll started.
        Undecided => "undecided",
        /// It starts nothing, but an alert that is already open stays open.
        Hold => "hold",
        Info => "info",
    }
}

labelled_enum! {
    /// The group is late only by the last record of some partitions. That is how a client looks if it commits
    /// the offset of the last record that it has read, where Kafka expects the offset after it.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub enum OffByOne {
        /// One record that blocks the consumer would look the same.
        Possible => "possible",
        Likely => "likely",
    }
}
