//! Values that a region's conditions make equal, so that any two of them can be a join's keys.

use datafusion::logical_expr::Expr;

use super::InputSet;
use super::tree::Tree;
use crate::optimize::estimates::KeyEstimate;

/// A value of one input.
pub struct Member<'a> {
    pub expr: &'a Expr,
    pub input: InputSet,
    pub key: KeyEstimate,
}

#[derive(Default)]
struct Class<'a> {
    members: Vec<Member<'a>>,
    inputs: InputSet,
}

impl<'a> Class<'a> {
    fn on(&self, side: InputSet) -> impl Iterator<Item = &Member<'a>> {
        self.members.iter().filter(move |member| member.input & side != 0)
    }
}

#[derive(Default)]
pub struct Classes<'a>(Vec<Class<'a>>);

impl<'a> Classes<'a> {
    fn position(&self, value: &Expr, input: InputSet) -> Option<usize> {
        self.0.iter().position(|class| class.on(input).any(|member| member.expr == value))
    }

    pub fn add_equality(&mut self, members: [Member<'a>; 2]) {
        let [kept, merged] = members.map(|member| {
            self.position(member.expr, member.input).unwrap_or_else(|| {
                self.0.push(Class { inputs: member.input, members: vec![member] });
                self.0.len() - 1
            })
        });
        if kept != merged {
            let Class { members, inputs } = std::mem::take(&mut self.0[merged]);
            self.0[kept].members.extend(members);
            self.0[kept].inputs |= inputs;
            self.0.remove(merged);
        }
    }

    /// Lets each member's estimate profit by those of the others, once all are there.
    pub fn settle(&mut self) {
        for Class { members, .. } in &mut self.0 {
            let keys: Vec<_> = members.iter().map(|member| member.key).collect();
            members.iter_mut().for_each(|member| member.key = member.key.among(&keys));
        }
    }

    /// The inputs that have a class in common with this one.
    pub fn neighbours(&self, input: InputSet) -> InputSet {
        let shared = self.0.iter().filter(|class| class.inputs & input != 0);
        shared.fold(0, |all, class| all | class.inputs)
    }

    /// Whether [`Self::equalities`] alone make this member equal to the rest of its class. They do
    /// not if an input has two members.
    pub fn imply_equalities_of(&self, value: &Expr, input: InputSet) -> bool {
        let class = self.position(value, input).map(|at| &self.0[at]);
        class.is_some_and(|class| class.members.len() == class.inputs.count_ones() as usize)
    }

    fn between(&self, left: InputSet, right: InputSet) -> impl Iterator<Item = &Class<'a>> {
        self.0.iter().filter(move |class| class.inputs & left != 0 && class.inputs & right != 0)
    }

    /// Each side has already made its own members of a class equal, so one pair ties them all.
    pub fn equalities(&self, left: InputSet, right: InputSet) -> Vec<Expr> {
        let equality = |class: &Class| {
            Some(class.on(left).next()?.expr.clone().eq(class.on(right).next()?.expr.clone()))
        };
        self.between(left, right).filter_map(equality).collect()
    }

    pub fn keys(&self, left: &Tree, right: &Tree) -> Vec<[KeyEstimate; 2]> {
        let key = |class: &Class, side: &Tree| {
            let members = class.on(side.inputs);
            members.map(|it| it.key.in_rows(side.fewest_rows(it.input))).reduce(KeyEstimate::merged)
        };
        let pair = |class| Some([key(class, left)?, key(class, right)?]);
        self.between(left.inputs, right.inputs).filter_map(pair).collect()
    }
}
