pub(crate) mod crlf;
pub(crate) mod x86;
