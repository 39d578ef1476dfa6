//! The names of one function while its body is resolved.

use arcstr::ArcStr;

use crate::diagnostic::Span;
use crate::syntax::ast::{Name, Place};

#[derive(Default)]
pub struct Frame {
    pub slots: u32,
    pub captures: Vec<Place>,
    /// The variables in sight, innermost last.
    pub locals: Vec<Local>,
    /// How many blocks are open.
    pub depth: u32,
    /// The loops and cells around the code in hand, innermost last.
    pub enclosures: Vec<Enclosure>,
    /// The name by which a local function reaches itself.
    pub own: Option<Name>,
    pub may_return: bool,
    /// A network's parts, or a rule's state, which are fields of what is in the slot `owner`.
    pub members: Vec<Member>,
    pub owner: u32,
    /// The member whose first value is in hand. There its name still means what it did before.
    pub initialising: Option<ArcStr>,
}

pub struct Local {
    pub name: Name,
    pub slot: u32,
    depth: u32,
}

/// Slots from `first_slot` on are declared inside it.
#[derive(Clone, Copy)]
pub enum Enclosure {
    Loop { first_slot: u32 },
    Cell { first_slot: u32 },
}

pub struct Member {
    pub name: Name,
    pub kind: MemberKind,
    /// The frame's size when its declaration was passed.
    pub since: Option<u32>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum MemberKind {
    Control,
    State,
    /// A layer, module, connection or report.
    Part,
}

/// What a name means.
#[derive(Clone, Copy)]
pub struct Binding {
    /// Of the variable, or of a member's owner.
    pub place: Place,
    pub member: Option<MemberKind>,
    pub declared: Option<Span>,
}

impl Frame {
    pub fn declare(&mut self, name: &Name) -> Place {
        self.slots += 1;
        self.reveal(name, self.slots - 1);
        Place::Local(self.slots - 1)
    }

    /// Brings a slot that is already counted into sight.
    pub fn reveal(&mut self, name: &Name, slot: u32) {
        self.locals.push(Local { name: name.clone(), slot, depth: self.depth });
    }

    pub fn capture(&mut self, outside: Place) -> Place {
        let known = self.captures.iter().position(|place| *place == outside);
        Place::Capture(known.unwrap_or_else(|| {
            self.captures.push(outside);
            self.captures.len() - 1
        }) as u32)
    }

    /// `deferred` code stands in a function or setting inside this frame, and runs once all members exist.
    pub fn find(&self, name: &str, deferred: bool) -> Option<Binding> {
        let local = self.locals.iter().rfind(|local| local.name.text == name);
        let hides_local = |member: &&Member| match (local, member.since) {
            (None, _) => true,
            (Some(local), Some(since)) => local.slot < since,
            (Some(local), None) => deferred && local.depth <= 1,
        };
        let member = self.members.iter().find(|member| member.name.text == name).filter(hides_local);
        let (place, member, name) = match (member.filter(|_| self.initialising.as_deref() != Some(name)), local) {
            (Some(member), _) => (Place::Local(self.owner), Some(member.kind), &member.name),
            (None, Some(local)) => (Place::Local(local.slot), None, &local.name),
            (None, None) => (Place::Own, None, self.own.as_ref().filter(|own| own.text == name)?),
        };
        Some(Binding { place, member, declared: Some(name.span) })
    }

    /// The first slot of the innermost cell.
    pub fn cell(&self) -> Option<u32> {
        self.enclosures.iter().rev().find_map(|enclosure| match enclosure {
            Enclosure::Cell { first_slot } => Some(*first_slot),
            Enclosure::Loop { .. } => None,
        })
    }

    pub fn names(&self) -> impl Iterator<Item = &Name> {
        let locals = self.locals.iter().map(|local| &local.name);
        locals.chain(self.members.iter().map(|member| &member.name)).chain(&self.own)
    }
}
