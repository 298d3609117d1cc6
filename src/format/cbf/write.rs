//! Writing CBF.

use std::io::{self, Write};

use crate::format::named::{matrix_entries, slack_entries};
use crate::linalg::{entries, from_entries, square_root};
use crate::program::{Block, Cone, Program, Sense};

/// The same program with ½ x'Px moved into a cone: it minimises a new last variable t, with 2·t·1 ≥ ‖Fx‖².
fn with_linear_objective(program: &Program) -> Program {
    let (n, factor) = (program.variables(), square_root(&program.p));
    let (mut q, mut blocks) = (program.q.clone(), program.blocks.clone());
    if factor.rows() > 0 {
        let size = factor.rows() + 2;
        let a = from_entries(
            (size, n + 1),
            entries(&factor).map(|(i, j, value)| (i + 2, j, -value)).chain([(0, n, -1.0)]),
        );
        blocks.push(Block::new(
            "objective",
            Cone::RotatedSecondOrder(size),
            a,
            (0..size).map(|row| f64::from(row == 1)).collect(),
        ));
        q.push(1.0);
    }
    Program { sense: program.sense, constant: program.constant, ..Program::linear(q, blocks) }
}

fn section(out: &mut dyn Write, keyword: &str, lines: &[String]) -> io::Result<()> {
    if !lines.is_empty() {
        writeln!(out, "\n{keyword}\n{}", lines.len())?;
    }
    lines.iter().try_for_each(|line| writeln!(out, "{line}"))
}

/// The lines of each section.
#[derive(Default)]
struct Sections {
    exponents: Vec<f64>,
    cones: Vec<String>,
    rows: usize,
    sides: Vec<String>,
    a: Vec<String>,
    b: Vec<String>,
    h: Vec<String>,
    d: Vec<String>,
}

impl Sections {
    fn add(&mut self, block: &Block) {
        let (size, copies) = (block.cone.size(), block.b.len() / block.cone.size());
        let name = match block.cone {
            _ if block.b.is_empty() => return,
            Cone::Semidefinite(side) => return self.add_matrices(block, side),
            Cone::Zero => "L=".to_owned(),
            Cone::Nonnegative => "L+".to_owned(),
            Cone::SecondOrder(_) => "Q".to_owned(),
            Cone::RotatedSecondOrder(_) => "QR".to_owned(),
            Cone::Exponential => "EXP".to_owned(),
            Cone::Power(alpha) => {
                self.exponents.push(alpha);
                format!("@{}:POW", self.exponents.len() - 1)
            }
        };
        match block.cone.is_polyhedral() {
            true => self.cones.push(format!("{name} {copies}")),
            false => self.cones.extend(std::iter::repeat_n(format!("{name} {size}"), copies)),
        }
        for (row, variable, value) in slack_entries(block) {
            // CBF lists an exponential cone's entries backwards.
            let row =
                self.rows + if block.cone == Cone::Exponential { row - row % 3 + 2 - row % 3 } else { row };
            match variable {
                Some(variable) => self.a.push(format!("{row} {variable} {value:?}")),
                None => self.b.push(format!("{row} {value:?}")),
            }
        }
        self.rows += block.b.len();
    }

    fn add_matrices(&mut self, block: &Block, side: usize) {
        for (copy, (column, row), variable, value) in matrix_entries(block, side) {
            let number = self.sides.len() + copy;
            match variable {
                Some(variable) => self.h.push(format!("{number} {variable} {row} {column} {value:?}")),
                None => self.d.push(format!("{number} {row} {column} {value:?}")),
            }
        }
        self.sides.extend(std::iter::repeat_n(side.to_string(), block.b.len() / block.cone.size()));
    }
}

/// Writes a valid program that has no infinite bounds.
pub fn write(out: &mut dyn Write, program: &Program) -> io::Result<()> {
    let program = with_linear_objective(program);
    let mut sections = Sections::default();
    program.blocks.iter().for_each(|block| sections.add(block));
    let (n, sign) = (program.variables(), program.sense.sign());

    writeln!(out, "VER\n3")?;
    if !sections.exponents.is_empty() {
        writeln!(out, "\nPOWCONES\n{} {}", sections.exponents.len(), 2 * sections.exponents.len())?;
        sections.exponents.iter().try_for_each(|alpha| writeln!(out, "2\n{alpha:?}\n{:?}", 1.0 - alpha))?;
    }
    writeln!(
        out,
        "\nOBJSENSE\n{}\n\nVAR\n{n} 1\nF {n}",
        if program.sense == Sense::Minimize { "MIN" } else { "MAX" }
    )?;
    section(out, "PSDCON", &sections.sides)?;
    if sections.rows > 0 {
        writeln!(out, "\nCON\n{} {}\n{}", sections.rows, sections.cones.len(), sections.cones.join("\n"))?;
    }
    let costs = program.q.iter().enumerate().filter(|&(_, &q)| q != 0.0);
    section(out, "OBJACOORD", &costs.map(|(j, q)| format!("{j} {:?}", sign * q)).collect::<Vec<_>>())?;
    if program.constant != 0.0 {
        writeln!(out, "\nOBJBCOORD\n{:?}", sign * program.constant)?;
    }
    [("ACOORD", &sections.a), ("BCOORD", &sections.b), ("HCOORD", &sections.h), ("DCOORD", &sections.d)]
        .into_iter()
        .try_for_each(|(keyword, lines)| section(out, keyword, lines))
}
