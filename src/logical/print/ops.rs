//! Each node as one line: its kind, and then what it does.

use std::fmt::Debug;

use datafusion::logical_expr::Expr;

use super::Printer;
use super::filter::pushed;
use crate::functions::program::Id;
use crate::functions::series::Series;
use crate::functions::windows::Positional;
use crate::io::{ScanRequest, Source, UsedFields};
use crate::logical::{
    AggregateCall, Join, Layout, Node, Op, Reason, SortKey, Subplan, WindowCall, WindowFunction,
};
use crate::plan::{DataType, Field};

/// The name of an enum's variant, as in `row_number`.
fn variant_name(variant: impl Debug) -> String {
    let mut name = String::new();
    for letter in format!("{variant:?}").chars().take_while(char::is_ascii_alphanumeric) {
        if letter.is_ascii_uppercase() && !name.is_empty() {
            name.push('_');
        }
        name.push(letter.to_ascii_lowercase());
    }
    name
}

/// What follows the name of a column of which not all is used, as in `address{zip, place{lat}}`.
#[recursive::recursive]
fn used_fields(data_type: &DataType, used: &UsedFields) -> String {
    let UsedFields::Only(members) = used else { return String::new() };
    match data_type {
        DataType::Struct(fields) => {
            let member = |(at, used): (&usize, &UsedFields)| {
                fields
                    .get(*at)
                    .map(|field| field.name.clone() + &used_fields(&field.data_type, used))
            };
            format!("{{{}}}", Vec::from_iter(members.iter().filter_map(member)).join(", "))
        }
        DataType::Array { element, .. } => used_fields(element, used),
        DataType::Map { value, .. } => used_fields(
            value,
            members.get(&UsedFields::MAP_VALUES).unwrap_or(&UsedFields::nothing()),
        ),
        _ => String::new(),
    }
}

impl Printer {
    /// `None` for a step that only passes columns on under the labels that they have.
    pub fn node(&mut self, node: &Node) -> Option<String> {
        Some(match node {
            Node::Scan { source, fields, ids, request } => {
                self.scan(&**source, fields, ids, request.as_deref())
            }
            Node::Local { .. } => format!("LocalRows: {}", self.columns(&node.columns())),
            Node::Cached(_) => format!("Cache: {}", self.columns(&node.columns())),
            Node::Shared(shared) => {
                shared.columns.iter().for_each(|(id, own)| drop(self.alias(id, own)));
                return None;
            }
            Node::Unary(op, _) => return self.op(op),
            Node::Join(join) => self.join(join),
            Node::Union { ids, inputs } => {
                if let Some((_, first)) = inputs.first() {
                    ids.iter().zip(first).for_each(|(id, own)| drop(self.alias(id, own)));
                }
                "Union".to_owned()
            }
        })
    }

    pub fn subplan(&mut self, subplan: &Subplan) -> String {
        let kind = if subplan.reason == Reason::Cached { "Cache" } else { "Shared" };
        format!("{kind}: {}", self.columns(&subplan.columns))
    }

    fn scan(
        &mut self,
        source: &dyn Source,
        fields: &[Field],
        ids: &[Id],
        request: Option<&ScanRequest>,
    ) -> String {
        let read = request.map_or_else(|| (0..ids.len()).collect(), |it| it.columns.clone());
        let column = |(nth, at): (usize, &usize)| {
            let used = request.and_then(|it| it.used_fields.get(nth)).unwrap_or(&UsedFields::All);
            self.label(&ids[*at], &fields[*at].name) + &used_fields(&fields[*at].data_type, used)
        };
        let columns: Vec<_> = read.iter().enumerate().map(column).collect();
        let mut text = format!("Scan {source}: [{}]", columns.join(", "));
        let Some(ScanRequest { filters, limit, .. }) = request else { return text };
        if !filters.is_empty() {
            let filters: Vec<_> = filters.iter().map(pushed).collect();
            text += &format!(", PushedFilters: [{}]", filters.join(", "));
        }
        if let Some(limit) = limit {
            text += &format!(", PushedLimit: {}", limit.rows());
        }
        text
    }

    fn join(&mut self, join: &Join) -> String {
        for (id, own) in join.renamed.iter().filter(|(id, own)| id != own) {
            self.alias(id, own);
        }
        let mut kind = variant_name(&join.kind);
        kind.extend(join.kind.mark().map(|mark| format!(" as {}", self.column(mark))));
        if !join.parameters.is_empty() {
            kind += &format!(
                ", whose right side reads {} as ^0 and on,",
                self.columns(&join.parameters)
            );
        }
        match &join.condition {
            Some(condition) => format!("Join: {kind} on {}", self.expr(condition)),
            None => format!("Join: {kind} of every pair"),
        }
    }

    pub fn op(&mut self, op: &Op) -> Option<String> {
        Some(match op {
            Op::Extend(..) | Op::Filter(_) | Op::TentativeFilter(_) => {
                return self.compute(std::slice::from_ref(op), &[]);
            }
            Op::Project(columns) => return self.compute(&[], columns),
            Op::Series { id, series, .. } => {
                format!("Series: {}", self.definition(id, series_text(series)))
            }
            Op::Slice { skip: 0, take } => format!("Limit: {take}"),
            Op::Slice { skip, take: usize::MAX } => format!("Offset: {skip}"),
            Op::Slice { skip, take } => format!("Limit: {take} after {skip}"),
            Op::Tail(rows) => format!("Tail: {rows}"),
            Op::Coalesce(partitions) => format!("Coalesce: {partitions}"),
            Op::Repartition { partitions, target: None } => format!("Repartition: {partitions}"),
            Op::Repartition { partitions, target: Some(target) } => {
                format!("Repartition: {partitions} by {}", self.column(target))
            }
            Op::Sort { keys, layout: Layout::Top(rows) } => {
                format!("Top: {rows} by {}", self.sort_keys(keys))
            }
            Op::Sort { keys, .. } => format!("Sort: {}", self.sort_keys(keys)),
            Op::Aggregate { keys, calls } => format!("Aggregate: {}", self.aggregate(keys, calls)),
            Op::Window { partition, order, calls } => self.window(partition, order, calls),
            Op::TopPerKey(top) => {
                let limit = format!("{}() <= {}", variant_name(top.ranking), top.limit);
                format!("TopPerKey: {}", self.over(vec![limit], &top.partition, &top.order))
            }
            Op::Generate(generate) => {
                let (items, outer) = (self.column(&generate.items), generate.outer);
                let call = format!("explode{}({items})", if outer { "_outer" } else { "" });
                self.label(&generate.position, "pos");
                format!("Generate: {}", self.definition(&generate.item, call))
            }
            Op::Tag(_) => return None,
            Op::Cache(_, ids) => format!("Cache: {}", self.columns(ids)),
            Op::MapPython(map) => format!("MapPython: {}", map.function.name),
            Op::Observe(it) => format!("Observe: {}", self.aggregate(&[], &it.calls)),
        })
    }

    /// Computed columns and filters, and then the columns that get other names.
    pub fn compute(&mut self, ops: &[Op], columns: &[(Id, Id)]) -> Option<String> {
        let mut parts = self.steps(ops);
        for (id, from) in columns.iter().filter(|(id, from)| id != from) {
            parts.extend(self.alias(id, from));
        }
        (!parts.is_empty()).then(|| format!("Compute: {}", parts.join(", ")))
    }

    /// Each of a run's computed columns and filters.
    pub fn steps(&mut self, ops: &[Op]) -> Vec<String> {
        let step = |op: &Op| match op {
            Op::Extend(id, value) => self.computed(id, value),
            Op::TentativeFilter(condition) => Some(self.condition("try where", condition)),
            _ => op.expr().map(|condition| self.condition("where", condition)),
        };
        ops.iter().filter_map(step).collect()
    }

    fn condition(&mut self, word: &str, condition: &Expr) -> String {
        format!("{word} {}", self.expr(condition))
    }

    pub fn sort_keys(&mut self, keys: &[SortKey]) -> String {
        let key = |(id, options): &SortKey| {
            let direction = match (options.descending, options.nulls_first) {
                (false, true) => "",
                (false, false) => " NULLS LAST",
                (true, false) => " DESC",
                (true, true) => " DESC NULLS FIRST",
            };
            self.column(id) + direction
        };
        format!("[{}]", keys.iter().map(key).collect::<Vec<_>>().join(", "))
    }

    pub fn aggregate(&mut self, keys: &[Id], calls: &[AggregateCall]) -> String {
        let mut parts = Vec::new();
        for call in calls {
            let value = format!("{}({})", variant_name(call.kind), self.column(&call.input));
            parts.push(self.definition(&call.id, value));
        }
        parts.extend((!keys.is_empty()).then(|| format!("by {}", self.columns(keys))));
        parts.join(", ")
    }

    fn window(&mut self, partition: &[Id], order: &[SortKey], calls: &[WindowCall]) -> String {
        let mut parts = Vec::new();
        for call in calls {
            let name = match &call.function {
                WindowFunction::Aggregate(kind) => variant_name(kind),
                WindowFunction::Statistic(statistic) => variant_name(statistic),
                WindowFunction::Positional(Positional::Ranking(ranking)) => variant_name(ranking),
                WindowFunction::Positional(function) => variant_name(function),
            };
            let args: Vec<_> = call.args.iter().map(|arg| self.column(arg)).collect();
            parts.push(self.definition(&call.id, format!("{name}({})", args.join(", "))));
        }
        format!("Window: {}", self.over(parts, partition, order))
    }

    /// Some calls, and then their window.
    fn over(&mut self, mut parts: Vec<String>, partition: &[Id], order: &[SortKey]) -> String {
        parts.extend((!partition.is_empty()).then(|| format!("by {}", self.columns(partition))));
        parts.extend((!order.is_empty()).then(|| format!("ordered by {}", self.sort_keys(order))));
        parts.join(", ")
    }
}

fn series_text(series: &Series) -> String {
    match series {
        Series::Partition => "spark_partition_id()".to_owned(),
        Series::Increasing => "monotonically_increasing_id()".to_owned(),
        Series::Uniform { seed } => format!("rand({seed})"),
        Series::Normal { seed } => format!("randn({seed})"),
        Series::Uuid { .. } => "uuid()".to_owned(),
        Series::Text { length, .. } => format!("randstr({length})"),
        Series::Order { .. } => "shuffle()".to_owned(),
        Series::Poisson { mean, .. } => format!("poisson({mean})"),
    }
}
