//! Scores of pairs, and each node's best pairs.

use graphgait_core::Exec;
use graphgait_core::links::{
    self, Binary, Budget, Candidates, Evidence, Found, Network, Patched, Patience, Plan, Rows,
    Signal, Unary, Vector,
};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;

use crate::arrays::{In, In2, Out, Out2, dense, matrix, slice, vector};
use crate::call::{call, call_reporting, to_python};

type RowsIn<'py> = (In<'py, i64>, In<'py, i32>, Option<In<'py, f32>>);
type PatchedIn<'py, T> = (T, In<'py, i32>, T);
/// A vector or a signal: its kind, its whole numbers, and its floats.
type Step<'py> = (PyBackedStr, Vec<usize>, Option<In<'py, f32>>);
type PlanIn<'py> =
    (Vec<PatchedIn<'py, RowsIn<'py>>>, Vec<PatchedIn<'py, In2<'py, i32>>>, usize, Vec<Step<'py>>);
/// In the order of the fields of [`Candidates`].
type CandidatesIn<'py> = (Vec<usize>, In<'py, i32>, usize, In<'py, u8>, Option<usize>, RowsIn<'py>);
type FoundOut<'py> = (Out<'py, i64>, Out<'py, i32>, Out<'py, f32>);

fn rows<'a>((indptr, indices, values): &'a RowsIn) -> PyResult<Rows<'a>> {
    let values = values.as_ref().map(slice).transpose()?;
    Ok(Rows { indptr: slice(indptr)?, indices: slice(indices)?, values })
}

fn patched<'a, 'py, T, U>(
    given: &'a [PatchedIn<'py, T>],
    convert: impl Fn(&'a T) -> PyResult<U>,
) -> PyResult<Vec<Patched<'a, U>>> {
    let one = |(base, places, patch): &'a PatchedIn<'py, T>| {
        Ok(Patched { base: convert(base)?, places: slice(places)?, patch: convert(patch)? })
    };
    given.iter().map(one).collect()
}

fn unknown(kind: &str) -> PyErr {
    PyValueError::new_err(format!("{kind:?} is unknown, or has other operands"))
}

fn plan<'a>((matrices, tables, columns, steps): &'a PlanIn) -> PyResult<Plan<'a>> {
    let vector = |(kind, numbers, floats): &Step| {
        let floats: &[f32] = floats.as_ref().map(slice).transpose()?.unwrap_or_default();
        let last = |place: usize| u32::try_from(numbers[numbers.len() - place]);
        Ok(match (&**kind, &numbers[..]) {
            ("row", &[matrix]) => Vector::Row(matrix),
            ("times", &[v, m, per_row, total]) => Vector::Times(v, m, Budget { per_row, total }),
            ("scaled", &[v, table, column]) => Vector::Scaled(v, table, column),
            ("product", &[a, b]) => Vector::Product(a, b),
            ("largest", &[v, count]) => Vector::Largest(v, count),
            ("decayed", &[v]) if floats.len() == 1 => Vector::Decayed(v, floats[0]),
            ("others", &[v]) => Vector::Others(v),
            ("fixed", &[matrix, _]) => Vector::Fixed(matrix, last(1)?),
            ("related", &[a, b, _]) => Vector::Related([a, b], last(1)?),
            ("paths", &[a, b, paths, table, _, _]) => {
                Vector::Evidence([a, b], Evidence::Paths(paths, table, last(2)?, last(1)?))
            }
            ("shared_facts", &[a, b, _]) => {
                Vector::Evidence([a, b], Evidence::SharedFacts(last(1)?))
            }
            ("like_answers", &[a, b, _]) => {
                Vector::Evidence([a, b], Evidence::LikeAnswers(last(1)?))
            }
            ("part", &[v, part]) => Vector::Part(v, part),
            _ => return Err(unknown(kind)),
        })
    };
    Ok(Plan {
        matrices: patched(matrices, rows)?,
        tables: patched(tables, dense)?,
        columns: *columns,
        vectors: steps.iter().map(vector).collect::<PyResult<_>>()?,
    })
}

fn signal<'a>((kind, numbers, floats): &'a Step) -> PyResult<Signal<'a>> {
    let floats: &[f32] = floats.as_ref().map(slice).transpose()?.unwrap_or_default();
    Ok(match (&**kind, &numbers[..], floats) {
        ("entry", &[v], []) => Signal::Entry(v),
        ("inner", &[v, matrix], []) => Signal::Inner(v, matrix),
        ("sum", &[v], []) => Signal::Sum(v),
        ("peak", &[v], []) => Signal::Peak(v),
        ("form", &[source, target], weights) => Signal::Form(source, target, weights),
        ("source", &[table, column], []) => Signal::Source(table, column),
        ("target", &[table, column], []) => Signal::Target(table, column),
        ("descends", [], []) => Signal::Descends,
        ("loop", [], []) => Signal::Loop,
        ("constant", [], &[value]) => Signal::Constant(value),
        ("root", &[x], []) => Signal::Unary(Unary::Root, x),
        ("log1p", &[x], []) => Signal::Unary(Unary::Log1p, x),
        ("add", &[a, b], []) => Signal::Binary(Binary::Add, a, b),
        ("subtract", &[a, b], []) => Signal::Binary(Binary::Subtract, a, b),
        ("multiply", &[a, b], []) => Signal::Binary(Binary::Multiply, a, b),
        ("divide", &[a, b], []) => Signal::Binary(Binary::Divide, a, b),
        ("minimum", &[a, b], []) => Signal::Binary(Binary::Minimum, a, b),
        ("less", &[a, b], []) => Signal::Binary(Binary::Less, a, b),
        ("choose", &[test, a, b], []) => Signal::Choose(test, a, b),
        ("standard", &[x], &[centre, scale, limit]) => Signal::Standard(x, [centre, scale, limit]),
        ("network", inputs, weights) => {
            Signal::Network(Network::new(inputs.to_vec(), weights).map_err(to_python)?)
        }
        _ => return Err(unknown(kind)),
    })
}

fn signals<'a>(steps: &'a [Step]) -> PyResult<Vec<Signal<'a>>> {
    steps.iter().map(signal).collect()
}

fn candidates<'a>(given: &'a CandidatesIn) -> PyResult<Candidates<'a>> {
    let (proposers, popular, num_popular, is_allowed, linked, excluded) = given;
    Ok(Candidates {
        proposers: proposers.clone(),
        popular: slice(popular)?,
        num_popular: *num_popular,
        is_allowed: slice(is_allowed)?,
        linked: *linked,
        excluded: rows(excluded)?,
    })
}

fn found(py: Python<'_>, found: Found) -> FoundOut<'_> {
    (vector(py, found.indptr), vector(py, found.indices), vector(py, found.values))
}

#[pyfunction]
pub fn pair_signals<'py>(
    py: Python<'py>,
    data: PlanIn,
    formula: (Vec<Step>, Vec<usize>),
    pairs: (In<i32>, In<i32>),
    threads: Option<usize>,
) -> PyResult<Out2<'py, f32>> {
    let (plan, signals, wanted) = (plan(&data)?, signals(&formula.0)?, &formula.1);
    let pairs = (slice(&pairs.0)?, slice(&pairs.1)?);
    let values = call(py, threads, |exec| links::evaluate(&plan, (&signals, wanted), pairs, exec))?;
    matrix(py, values, [pairs.0.len(), wanted.len()])
}

#[pyfunction]
pub fn source_vectors<'py>(
    py: Python<'py>,
    data: PlanIn,
    sources: In<i32>,
    threads: Option<usize>,
    progress: Option<Py<PyAny>>,
) -> PyResult<FoundOut<'py>> {
    let (plan, sources) = (plan(&data)?, slice(&sources)?);
    let work = |exec: &Exec| links::vectors(&plan, sources, exec);
    Ok(found(py, call_reporting(py, threads, progress.as_ref(), work)?))
}

#[pyfunction]
pub fn best_targets<'py>(
    py: Python<'py>,
    data: PlanIn,
    formulas: (Vec<Step>, Vec<Step>),
    search: (CandidatesIn, (f32, usize, usize)),
    asked: (In<i32>, usize),
    threads: Option<usize>,
    progress: Option<Py<PyAny>>,
) -> PyResult<(Out2<'py, i32>, Out2<'py, f32>)> {
    let (plan, screen, score) = (plan(&data)?, signals(&formulas.0)?, signals(&formulas.1)?);
    let (candidates, (factor, margin, most)) = (candidates(&search.0)?, search.1);
    let (sources, k, patience) = (slice(&asked.0)?, asked.1, Patience { factor, margin, most });
    let (nodes, scores) = call_reporting(py, threads, progress.as_ref(), |exec| {
        links::search(&plan, (&screen, &score), (&candidates, patience), (sources, k), exec)
    })?;
    Ok((matrix(py, nodes, [sources.len(), k])?, matrix(py, scores, [sources.len(), k])?))
}

#[pyfunction]
pub fn sample_targets<'py>(
    py: Python<'py>,
    data: PlanIn,
    weighted: (CandidatesIn, Vec<Step>),
    asked: (In<i32>, RowsIn),
    draws: (f32, u64),
    threads: Option<usize>,
) -> PyResult<FoundOut<'py>> {
    let (plan, candidates, weight) =
        (plan(&data)?, candidates(&weighted.0)?, signals(&weighted.1)?);
    let asked = (slice(&asked.0)?, rows(&asked.1)?);
    let work = |exec: &Exec| links::sample(&plan, (&candidates, &weight), asked, draws, exec);
    Ok(found(py, call(py, threads, work)?))
}

/// The plan's first two matrices are the typed arcs.
#[pyfunction]
pub fn mine_rules<'py>(
    py: Python<'py>,
    data: PlanIn,
    examples: (RowsIn, In<i32>),
    count: usize,
    threads: Option<usize>,
) -> PyResult<(FoundOut<'py>, Out<'py, i32>, Out<'py, f32>)> {
    let (plan, examples) = (plan(&data)?, (rows(&examples.0)?, slice(&examples.1)?));
    let mined = call(py, threads, |exec| links::mine(&plan, [0, 1], examples, count, exec))?;
    Ok((found(py, mined.paths), vector(py, mined.relations), vector(py, mined.measures)))
}

/// The plan's first two matrices are the typed arcs, and its third has the rules' paths.
#[pyfunction]
pub fn rule_witnesses<'py>(
    py: Python<'py>,
    data: PlanIn,
    rules: (u32, u32),
    pairs: (In<i32>, In<i32>),
    threads: Option<usize>,
) -> PyResult<FoundOut<'py>> {
    let (plan, pairs) = (plan(&data)?, (slice(&pairs.0)?, slice(&pairs.1)?));
    let work = |exec: &Exec| links::witnesses(&plan, [0, 1], (2, rules.0..rules.1), pairs, exec);
    Ok(found(py, call(py, threads, work)?))
}
