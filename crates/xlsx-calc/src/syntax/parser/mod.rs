//! Reads a formula's text: the operators and constants here, names and calls in the submodules.

mod call;
mod name;

use super::{Binary, Expr, Unary, Variable};
use crate::area::Position;
use crate::budget::Budget;
use crate::{ErrorKind, Value, Workbook};

/// Excel allows 8,192 characters as typed. Prefixes make the stored form longer.
const MAX_LENGTH: usize = 16_384;
/// Bounds parentheses, signs and calls together, and with them the depth of the tree.
const MAX_NESTING: usize = 256;

/// A formula, and what is needed to understand its names.
#[derive(Clone, Copy)]
pub(crate) struct Source<'a> {
    pub(crate) text: &'a str,
    pub(crate) workbook: &'a Workbook,
    /// Counts each operand, and searches whose length the text does not bound. Parsing fails once it is spent.
    pub(crate) budget: &'a Budget,
    /// The cell that holds it.
    pub(crate) cell: Position,
    /// Whether to accept what [`crate::Repair::AddPrefixes`] lists.
    pub(crate) typed_form: bool,
}

/// What is wrong with a formula.
type Parsed<T> = Result<T, String>;

pub(crate) fn parse(source: Source<'_>) -> Parsed<Expr> {
    if source.text.len() > MAX_LENGTH && source.text.chars().count() > MAX_LENGTH {
        return Err(format!("it is over {MAX_LENGTH} characters long"));
    }
    let rest = source.text.trim();
    let rest = rest.strip_prefix('=').unwrap_or(rest);
    let mut parser = Parser { source, rest, nesting: 0, calls: 0, variables: Vec::new() };
    let mut expr = parser.union()?;
    if !parser.rest.is_empty() {
        return Err(parser.unexpected());
    }
    if let Expr::Chain(_, steps) = &mut expr
        && let Some((operator, _)) = steps.last_mut()
    {
        // In `(a-b)` the last step is no longer the formula's last operation.
        let bracketed = rest.starts_with('(') && encloses(rest);
        *operator = match *operator {
            Binary::Add if !bracketed => Binary::FinalAdd,
            Binary::Subtract if !bracketed => Binary::FinalSubtract,
            other => other,
        };
    }
    Ok(expr)
}

/// Whether the parenthesis that opens `text` closes at its very end.
fn encloses(text: &str) -> bool {
    let (mut depth, mut quoted) = (0_i32, false);
    let closed = text.bytes().position(|byte| {
        quoted ^= byte == b'"';
        depth += if quoted { 0 } else { i32::from(byte == b'(') - i32::from(byte == b')') };
        depth == 0
    });
    closed == Some(text.len() - 1)
}

struct Parser<'a> {
    source: Source<'a>,
    rest: &'a str,
    nesting: usize,
    /// How many function calls are open.
    calls: usize,
    /// The variables that are in scope.
    variables: Vec<Variable>,
}

/// The operators on values, with how tightly each binds. A spelling precedes its own prefixes.
const OPERATORS: [(&str, Binary, u8); 12] = [
    ("*", Binary::Multiply, 4),
    ("+", Binary::Add, 3),
    ("-", Binary::Subtract, 3),
    ("/", Binary::Divide, 4),
    ("=", Binary::Equal, 1),
    ("&", Binary::Concatenate, 2),
    ("<>", Binary::NotEqual, 1),
    ("<=", Binary::LessOrEqual, 1),
    (">=", Binary::GreaterOrEqual, 1),
    ("<", Binary::Less, 1),
    (">", Binary::Greater, 1),
    ("^", Binary::Power, 5),
];

/// Most formulas have no spaces, which one byte shows.
#[inline]
fn after_space(text: &str) -> &str {
    if text.as_bytes().first().is_none_or(u8::is_ascii_graphic) { text } else { text.trim_start() }
}

fn chain(first: Expr, steps: Vec<(Binary, Expr)>) -> Expr {
    if steps.is_empty() { first } else { Expr::Chain(Box::new(first), steps) }
}

impl Parser<'_> {
    fn skip_space(&mut self) {
        self.rest = after_space(self.rest);
    }

    fn eat(&mut self, character: char) -> bool {
        self.skip_space();
        self.eat_adjacent(character)
    }

    fn eat_adjacent(&mut self, character: char) -> bool {
        self.rest.strip_prefix(character).map(|after| self.rest = after).is_some()
    }

    fn expect(&mut self, character: char) -> Parsed<()> {
        if self.eat(character) { Ok(()) } else { Err(self.unexpected()) }
    }

    fn unexpected(&self) -> String {
        match self.rest.trim_start() {
            "" => "it ends too early".to_owned(),
            rest => format!("unexpected {:?}", rest.chars().take(20).collect::<String>()),
        }
    }

    fn work(&self, steps: usize) -> Parsed<()> {
        self.source.budget.work(steps).map_err(|_| "it takes too much work".to_owned())
    }

    fn nest(&mut self) -> Parsed<()> {
        self.nesting += 1;
        if self.nesting > MAX_NESTING {
            return Err(format!("it is nested over {MAX_NESTING} deep"));
        }
        Ok(())
    }

    /// An expression in a place where a comma joins references instead of parting arguments.
    fn union(&mut self) -> Parsed<Expr> {
        let first = self.expression()?;
        let mut steps = Vec::new();
        while self.eat(',') {
            steps.push((Binary::Union, self.expression()?));
        }
        Ok(chain(first, steps))
    }

    fn expression(&mut self) -> Parsed<Expr> {
        self.binding_tighter_than(0)
    }

    fn binding_tighter_than(&mut self, floor: u8) -> Parsed<Expr> {
        let first = self.percentages()?;
        let mut steps = Vec::new();
        loop {
            self.skip_space();
            if matches!(self.rest.as_bytes(), [] | [b',' | b')', ..]) {
                return Ok(chain(first, steps));
            }
            let is_next = |spelling: &str| {
                spelling.as_bytes()[0] == self.rest.as_bytes()[0] && self.rest.starts_with(spelling)
            };
            match OPERATORS.iter().find(|(spelling, ..)| is_next(spelling)) {
                Some(&(spelling, operator, binding)) if binding > floor => {
                    self.rest = &self.rest[spelling.len()..];
                    steps.push((operator, self.binding_tighter_than(binding)?));
                }
                _ => return Ok(chain(first, steps)),
            }
        }
    }

    fn percentages(&mut self) -> Parsed<Expr> {
        let outer = self.nesting;
        let mut expr = self.signed()?;
        while self.eat('%') {
            self.nest()?;
            expr = Expr::Unary(Unary::Percent, Box::new(expr));
        }
        self.nesting = outer;
        Ok(expr)
    }

    /// A sign binds more tightly than `^`, so `-2^2` is 4.
    fn signed(&mut self) -> Parsed<Expr> {
        self.nest()?;
        if self.eat('-') {
            Ok(Expr::Unary(Unary::Minus, Box::new(self.signed()?)))
        } else if self.eat('+') {
            Ok(Expr::Unary(Unary::Plus, Box::new(self.signed()?)))
        } else if self.eat('@') {
            Ok(call::builtin("SINGLE", self.signed()?))
        } else {
            self.intersections()
        }
    }

    fn intersections(&mut self) -> Parsed<Expr> {
        let first = self.ranges()?;
        let mut steps = Vec::new();
        let starts_reference = |c: char| c.is_alphanumeric() || "_$'([\\".contains(c);
        while self.rest.starts_with(char::is_whitespace)
            && self.rest.trim_start().starts_with(starts_reference)
            && !matches!(first, Expr::Value(Value::Number(_) | Value::Text(_) | Value::Bool(_)))
        {
            steps.push((Binary::Intersection, self.ranges()?));
        }
        Ok(chain(first, steps))
    }

    fn ranges(&mut self) -> Parsed<Expr> {
        let first = self.postfixed()?;
        let mut steps = Vec::new();
        while let Some(after) = after_space(self.rest).strip_prefix(':') {
            self.rest = after;
            steps.push((Binary::Range, self.postfixed()?));
        }
        Ok(chain(first, steps))
    }

    fn postfixed(&mut self) -> Parsed<Expr> {
        let outer = self.nesting;
        let mut expr = self.primary()?;
        while !matches!(expr, Expr::Value(Value::Number(_) | Value::Text(_)) | Expr::Chain(..))
            && self.eat_adjacent('(')
        {
            self.nest()?;
            expr = Expr::Invoke(Box::new(expr), self.arguments()?);
        }
        if self.source.typed_form && self.eat_adjacent('#') {
            expr = call::builtin("ANCHORARRAY", expr);
        }
        self.nesting = outer;
        Ok(expr)
    }

    fn primary(&mut self) -> Parsed<Expr> {
        self.work(22)?;
        if self.eat('(') {
            let inner = self.union()?;
            self.expect(')')?;
            return Ok(inner);
        }
        if self.eat_adjacent('{') {
            return self.array();
        }
        if self.eat_adjacent('"') {
            self.work(24)?;
            return Ok(Expr::Value(self.quoted('"')?.into()));
        }
        if let Some(kind) = self.error() {
            // A reference to a deleted sheet keeps its cells: `#REF!A1`.
            if let Some((_, length)) = super::Reference::read(self.rest) {
                self.rest = &self.rest[length..];
            }
            return Ok(Expr::Value(kind.into()));
        }
        if let Some(expr) = self.reference()? {
            return Ok(expr);
        }
        match self.number()? {
            Some(number) => Ok(Expr::Value(number.into())),
            None => self.named(),
        }
    }

    /// Reads up to a closing quote. A doubled quote stands for itself.
    fn quoted(&mut self, quote: char) -> Parsed<String> {
        let mut text = String::new();
        loop {
            let (part, after) = self.rest.split_once(quote).ok_or("a quote is not closed")?;
            text.push_str(part);
            self.rest = after;
            if !self.eat_adjacent(quote) {
                return Ok(text);
            }
            text.push(quote);
        }
    }

    fn error(&mut self) -> Option<ErrorKind> {
        let kind = ErrorKind::at_start(Some(self.rest).filter(|rest| rest.starts_with('#'))?)?;
        self.rest = &self.rest[kind.name().len()..];
        Some(kind)
    }

    fn number(&mut self) -> Parsed<Option<f64>> {
        let mut after = self.rest.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
        if after.len() == self.rest.len() {
            return Ok(None);
        }
        if let Some(exponent) = after.strip_prefix(['e', 'E']) {
            let digits = exponent.strip_prefix(['+', '-']).unwrap_or(exponent);
            after = digits.trim_start_matches(|c: char| c.is_ascii_digit());
        }
        let number = self.rest[..self.rest.len() - after.len()].parse::<f64>().ok();
        let number = number.filter(|number| number.is_finite()).ok_or_else(|| self.unexpected())?;
        self.rest = after;
        Ok(Some(number))
    }

    fn array(&mut self) -> Parsed<Expr> {
        let (mut values, mut width, mut in_row) = (Vec::new(), None, 0);
        loop {
            values.push(self.constant()?);
            in_row += 1;
            if self.eat(',') {
                continue;
            }
            let columns = *width.get_or_insert(in_row);
            if std::mem::take(&mut in_row) != columns {
                return Err("the rows of an array constant differ in length".to_owned());
            }
            if !self.eat(';') {
                self.expect('}')?;
                return Ok(Expr::Array { columns, values });
            }
        }
    }

    fn constant(&mut self) -> Parsed<Value> {
        self.work(4)?;
        if self.eat('"') {
            return Ok(self.quoted('"')?.into());
        }
        if let Some(kind) = self.error() {
            return Ok(kind.into());
        }
        let before = self.rest;
        let negative = self.eat('-');
        self.eat('+');
        if let Some(number) = self.number()? {
            return Ok(if negative { -number } else { number }.into());
        }
        self.rest = before;
        let boolean = crate::value::parse::boolean(self.word());
        boolean.map(Value::Bool).ok_or_else(|| "an array constant may hold only constants".into())
    }
}
