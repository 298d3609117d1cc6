//! The grammar of expressions and constraints.
//!
//! Chains of operators are flat lists, so only brackets nest, and [`NESTING_LIMIT`] bounds all recursion.

use std::ops::Range;

use winnow::ascii::{digit0, digit1, multispace0};
use winnow::combinator::{alt, cut_err, eof, fail, not, opt, preceded, repeat, separated, terminated};
use winnow::error::{ContextError, ErrMode, StrContext};
use winnow::token::{one_of, take_while};
use winnow::{LocatingSlice, ModalResult, Parser};

/// How deep brackets may nest.
pub const NESTING_LIMIT: usize = 64;
/// The most bytes in one expression or constraint.
pub const LENGTH_LIMIT: usize = 1_000_000;

/// What is wrong with a stretch of an expression's text.
#[derive(Debug)]
pub(super) struct Slip {
    pub span: Range<usize>,
    pub cause: String,
}

#[derive(Debug)]
pub(super) struct Node<'a> {
    pub span: Range<usize>,
    pub form: Form<'a>,
}

#[derive(Debug)]
pub(super) enum Form<'a> {
    Number(f64),
    Name(&'a str),
    Call(&'a str, Vec<Node<'a>>),
    Blocks(Vec<Vec<Node<'a>>>),
    Negation(Box<Node<'a>>),
    /// A first operand, and what is done to it from left to right, each with the end of its text.
    Chain(Box<Node<'a>>, Vec<(Step<'a>, usize)>),
}

#[derive(Debug)]
pub(super) enum Step<'a> {
    Apply(Operator, Node<'a>),
    Transpose,
    Index(Vec<Index<'a>>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Operator {
    Add,
    Subtract,
    Multiply,
    MultiplyEach,
    Divide,
    Power,
}

#[derive(Debug)]
pub(super) enum Index<'a> {
    At(Node<'a>),
    Range(Option<Node<'a>>, Option<Node<'a>>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Relation {
    Equal,
    AtMost,
    AtLeast,
    /// `<<`, the semidefinite order.
    Below,
    Above,
}

/// `first relation side …`, for each value of the loops' indices.
#[derive(Debug)]
pub(super) struct Statement<'a> {
    pub first: Node<'a>,
    pub rest: Vec<(Relation, Node<'a>)>,
    pub loops: Vec<Loop<'a>>,
}

/// `for index in start:end`.
#[derive(Debug)]
pub(super) struct Loop<'a> {
    pub index: &'a str,
    pub start: Node<'a>,
    pub end: Node<'a>,
}

impl Node<'_> {
    pub fn slip(&self, cause: impl ToString) -> Slip {
        Slip { span: self.span.clone(), cause: cause.to_string() }
    }
}

type Input<'a> = LocatingSlice<&'a str>;
type Failure = ErrMode<ContextError>;

pub(super) fn parse_expression(text: &str) -> Result<Node<'_>, Slip> {
    parse(text, sum)
}

pub(super) fn parse_statement(text: &str) -> Result<Statement<'_>, Slip> {
    parse(text, statement)
}

/// Whether expressions can refer to this name.
pub(super) fn is_name(text: &str) -> bool {
    name.parse(Input::new(text)) == Ok(text)
}

fn parse<'a, T>(text: &'a str, whole: impl Parser<Input<'a>, T, Failure>) -> Result<T, Slip> {
    if text.len() > LENGTH_LIMIT {
        return Err(Slip {
            span: 0..0,
            cause: format!("it is longer than the limit of {LENGTH_LIMIT} bytes"),
        });
    }
    screen(text)?;
    let end = expect("an operator, or the end", eof);
    terminated(whole, end).parse(Input::new(text)).map_err(|error| {
        let expected = error.inner().context().find_map(|context| match context {
            StrContext::Label(label) => Some(*label),
            _ => None,
        });
        let cause = format!("expected {}", expected.unwrap_or("something else"));
        Slip { span: error.char_span(), cause }
    })
}

/// Refuses deep nesting, and the habits of other languages that would be misread or puzzling.
fn screen(text: &str) -> Result<(), Slip> {
    // For each open bracket, whether it builds a matrix.
    let mut open = Vec::new();
    let ends_operand =
        |before: &str| before.ends_with(|last: char| last.is_alphanumeric() || "_.')]".contains(last));
    for (place, letter) in text.char_indices() {
        let (before, after) = (&text[..place], &text[place + letter.len_utf8()..]);
        let starts_entry = || {
            before.ends_with(' ')
                && ends_operand(before.trim_end())
                && !after.starts_with(char::is_whitespace)
        };
        let cause = match letter {
            '(' | '[' if open.len() == NESTING_LIMIT => format!("brackets nest deeper than the limit of {NESTING_LIMIT}"),
            '+' | '-' if open.last() == Some(&true) && starts_entry() => {
                "this could start a new entry or continue the last; put a comma before it, or a space after it".to_owned()
            }
            '*' if after.starts_with('*') => "a power is written `^`".to_owned(),
            '@' => "the matrix product is written `*`".to_owned(),
            _ => {
                match letter {
                    '(' | '[' => open.push(letter == '[' && !ends_operand(before)),
                    ')' | ']' => _ = open.pop(),
                    _ => {}
                }
                continue;
            }
        };
        return Err(Slip { span: place..place + 1, cause });
    }
    Ok(())
}

/// What must come next, after any space.
fn expect<'a, T>(
    what: &'static str,
    parser: impl Parser<Input<'a>, T, Failure>,
) -> impl Parser<Input<'a>, T, Failure> {
    preceded(multispace0, cut_err(parser).context(StrContext::Label(what)))
}

fn token<'a>(text: &'static str) -> impl Parser<Input<'a>, &'a str, Failure> {
    preceded(multispace0, text)
}

fn name<'a>(input: &mut Input<'a>) -> ModalResult<&'a str> {
    let rest = take_while(0.., |letter: char| letter.is_alphanumeric() || letter == '_');
    (one_of(|letter: char| letter.is_alphabetic() || letter == '_'), rest).take().parse_next(input)
}

fn keyword<'a>(word: &'static str) -> impl Parser<Input<'a>, &'a str, Failure> {
    preceded(multispace0, name.verify(move |found: &str| found == word))
}

fn number(input: &mut Input<'_>) -> ModalResult<f64> {
    let digits = alt(((digit1, opt(('.', not('*'), digit0))).void(), ('.', digit1).void()));
    (digits, opt((one_of(['e', 'E']), opt(one_of(['+', '-'])), digit1))).take().parse_to().parse_next(input)
}

fn statement<'a>(input: &mut Input<'a>) -> ModalResult<Statement<'a>> {
    let relation = || {
        let order = alt(("<<".value(Relation::Below), ">>".value(Relation::Above)));
        preceded(
            multispace0,
            alt((
                "==".value(Relation::Equal),
                "<=".value(Relation::AtMost),
                ">=".value(Relation::AtLeast),
                order,
            )),
        )
    };
    let first = sum(input)?;
    let mut rest =
        vec![(expect("an operator, or one of == <= >= << >>", relation()), sum).parse_next(input)?];
    rest.extend(repeat::<_, _, Vec<_>, _, _>(0.., (relation(), sum)).parse_next(input)?);
    let range = (
        expect("the name of an index", name),
        expect("`in`", keyword("in")),
        sum,
        expect("`:`, as in `for i in 0:N`", ':'),
        sum,
    );
    let each = preceded(keyword("for"), range).map(|(index, _, start, _, end)| Loop { index, start, end });
    Ok(Statement { first, rest, loops: repeat(0..=NESTING_LIMIT, each).parse_next(input)? })
}

fn chain<'a>(first: Node<'a>, steps: Vec<(Step<'a>, Range<usize>)>) -> Node<'a> {
    let Some(span) = steps.last().map(|(_, last)| first.span.start..last.end) else {
        return first;
    };
    Node {
        span,
        form: Form::Chain(Box::new(first), steps.into_iter().map(|(step, span)| (step, span.end)).collect()),
    }
}

/// Operands with these operators between them.
fn operations<'a>(
    input: &mut Input<'a>,
    operator: impl Parser<Input<'a>, Operator, Failure>,
    operand: fn(&mut Input<'a>) -> ModalResult<Node<'a>>,
) -> ModalResult<Node<'a>> {
    let step = (preceded(multispace0, operator), operand).map(|(operator, node)| Step::Apply(operator, node));
    Ok(chain(operand(input)?, repeat(0.., step.with_span()).parse_next(input)?))
}

fn sum<'a>(input: &mut Input<'a>) -> ModalResult<Node<'a>> {
    operations(input, alt(('+'.value(Operator::Add), '-'.value(Operator::Subtract))), product)
}

fn product<'a>(input: &mut Input<'a>) -> ModalResult<Node<'a>> {
    let operator =
        alt(('*'.value(Operator::Multiply), ".*".value(Operator::MultiplyEach), '/'.value(Operator::Divide)));
    operations(input, operator, |input| signed(input, power))
}

fn signed<'a>(
    input: &mut Input<'a>,
    operand: fn(&mut Input<'a>) -> ModalResult<Node<'a>>,
) -> ModalResult<Node<'a>> {
    let (signs, place) =
        preceded(multispace0, take_while(0.., ['+', '-', ' ']).with_span()).parse_next(input)?;
    let node = operand(input)?;
    Ok(match signs.matches('-').count() % 2 {
        0 => node,
        _ => Node { span: place.start..node.span.end, form: Form::Negation(Box::new(node)) },
    })
}

fn power<'a>(input: &mut Input<'a>) -> ModalResult<Node<'a>> {
    let exponent = preceded(token("^"), |input: &mut Input<'a>| signed(input, suffixed));
    let step = exponent.map(|node| Step::Apply(Operator::Power, node)).with_span();
    Ok(chain(suffixed(input)?, repeat(0..=1, step).parse_next(input)?))
}

fn suffixed<'a>(input: &mut Input<'a>) -> ModalResult<Node<'a>> {
    let indices = preceded('[', terminated(separated(1.., index, token(",")), expect("`,` or `]`", ']')));
    let suffix = alt((token("'").map(|_| Step::Transpose), indices.map(Step::Index)));
    Ok(chain(operand(input)?, repeat(0.., suffix.with_span()).parse_next(input)?))
}

fn index<'a>(input: &mut Input<'a>) -> ModalResult<Index<'a>> {
    let bound = || opt(preceded((multispace0, not(one_of([':', ',', ']']))), sum));
    match (bound(), opt(preceded(token(":"), bound()))).parse_next(input)? {
        (start, Some(end)) => Ok(Index::Range(start, end)),
        (Some(at), None) => Ok(Index::At(at)),
        (None, None) => expect("an index", fail).parse_next(input),
    }
}

fn operand<'a>(input: &mut Input<'a>) -> ModalResult<Node<'a>> {
    let list = || separated(1.., sum, token(","));
    let arguments = preceded(token("("), terminated(list(), expect("an operator, `,` or `)`", ')')));
    let named = (name, opt(arguments))
        .map(|(name, arguments)| arguments.map_or(Form::Name(name), |arguments| Form::Call(name, arguments)));
    let blocks = preceded(
        '[',
        terminated(separated(1.., list(), token(";")), expect("an operator, `,`, `;` or `]`", ']')),
    );
    let grouped = preceded('(', terminated(sum, expect("an operator or `)`", ')'))).map(|inner| inner.form);
    let form = alt((number.map(Form::Number), named, blocks.map(Form::Blocks), grouped));
    expect("a number, a name or a bracket", form.with_span())
        .map(|(form, span)| Node { span, form })
        .parse_next(input)
}
