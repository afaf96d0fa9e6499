/// Everything that can go wrong in the kernel.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// An argument or a file's content is not acceptable.
    #[error("{0}")]
    Invalid(String),
    /// A line of a text file is not acceptable.
    #[error("line {line}: {problem}")]
    Line {
        /// Counted from 1.
        line: usize,
        /// What is wrong with it.
        problem: String,
        /// The column of numbers that holds something else, if that is the problem.
        column: Option<usize>,
    },
    /// An allocation would not fit in memory.
    #[error("{what} would take {:.1} GB, which is more memory than there is", .bytes / 1e9)]
    TooLarge {
        /// What the memory was for.
        what: &'static str,
        /// A float, since the size may overflow any integer.
        bytes: f64,
    },
    /// The caller asked to stop.
    #[error("interrupted")]
    Interrupted,
    /// Reading or writing failed.
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

/// The kernel's result type.
pub type Result<T> = std::result::Result<T, Error>;

/// Returns [`Error::Invalid`] unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::Error::Invalid(format!($($message)+)));
        }
    };
}
pub(crate) use require;
