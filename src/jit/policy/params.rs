//! Every tunable, with its default and its meaning.

use crate::jit::opt::Passes;

trait Setting: Sized {
    fn parse(text: &str) -> Option<Self>;
    fn show(&self) -> String;
}

impl Setting for u32 {
    fn parse(text: &str) -> Option<u32> {
        text.parse().ok().filter(|&number| number <= 1_000_000_000)
    }

    fn show(&self) -> String {
        self.to_string()
    }
}

impl Setting for bool {
    fn parse(text: &str) -> Option<bool> {
        [true, false].into_iter().find(|switch| switch.show() == text)
    }

    fn show(&self) -> String {
        if *self { "on" } else { "off" }.into()
    }
}

macro_rules! params {
    ($($name:ident: $type:ty = $default:expr, $meaning:literal;)*) => {
        #[derive(Clone, Debug)]
        pub struct Params { $(#[doc = $meaning] pub $name: $type),* }

        impl Default for Params {
            fn default() -> Params {
                Params { $($name: $default),* }
            }
        }

        impl Params {
            /// Each parameter's name, value and meaning.
            pub fn list(&self) -> Vec<(&'static str, String, &'static str)> {
                vec![$((stringify!($name), self.$name.show(), $meaning)),*]
            }

            pub fn set(&mut self, name: &str, value: &str) -> Result<(), String> {
                let invalid = |example: String| format!("invalid value '{value}' for JIT parameter '{name}', which is {example} by default");
                match name {
                    $(stringify!($name) => self.$name = Setting::parse(value).ok_or_else(|| invalid(Params::default().$name.show()))?,)*
                    _ => return Err(format!("unknown JIT parameter '{name}' (--jit-param help lists them)")),
                }
                Ok(())
            }
        }
    };
}

params! {
    hot_loop: u32 = 60, "Trips that make a loop hot";
    hot_call: u32 = 120, "Calls that make a function hot";
    hot_exit: u32 = 30, "Failures that earn a guard a side trace";
    hot_link: u32 = 30, "Arrivals from other traces that earn a place a trace";
    hot_shortcut: u32 = 2000, "Trips to the interpreter that earn an exit machine code of its own";
    thrift: u32 = 600, "Bytecodes recorded for each time that the first four thresholds are added again";
    most_thrift: u32 = 50, "The most that those thresholds are multiplied by";
    side_traces: bool = true, "Compile the paths that hot exits take";
    side_budget: u32 = 500, "Bytecodes in the side traces of one tree before new ones end where paths merge";
    polymorphism: u32 = 5, "Side traces for the kinds of value at one site before it takes any";
    shapes: u32 = 3, "Shapes that the interpreter may have met at a site before it is recorded to take any";
    trace_length: u32 = 2000, "Instructions after which a trace is ended, at most 8000";
    loop_versions: u32 = 8, "Most extra versions of a loop, for types, shapes and callees that differ from one run of it to the next";
    unroll: u32 = 4, "Most trips of an inner loop with constant bounds that is unrolled";
    inlining: bool = true, "Record through calls";
    inline_small: u32 = 24, "Cost of a callee that is always inlined";
    inline_size: u32 = 80, "Highest cost of an inlined callee; doubled if the call specializes it";
    inline_depth: u32 = 10, "Most frames inlined in one another";
    splitting: bool = true, "Give a function that its callers make polymorphic a copy for each";
    split_size: u32 = 400, "Bytecodes in the largest function that is split";
    split_growth: u32 = 50, "Budget for copies, in percent of the bytecode loaded";
    split_recursion: u32 = 3, "Most frames of one function in the callers that a copy is for";
    folding: bool = true, "Fold constants and simplify";
    cse: bool = true, "Share common subexpressions and guards";
    forwarding: bool = true, "Forward loads and stores";
    sinking: bool = true, "Allocate objects only when they escape";
    peeling: bool = true, "Move invariant code out of loops";
    dead_code: bool = true, "Remove unused instructions";
    code_kib: u32 = 49152, "Machine code after which all traces are dropped, in KiB";
}

impl Params {
    pub fn passes(&self) -> Passes {
        Passes { folding: self.folding, cse: self.cse, forwarding: self.forwarding, sinking: self.sinking }
    }
}

/// Ways to make rare things happen often.
#[derive(Clone, Copy, Debug, Default)]
pub struct Stress {
    pub eager: bool,
    pub exits: bool,
    pub invalidate: bool,
    pub gc: bool,
    pub regs: bool,
}

impl Stress {
    pub fn set(&mut self, mode: &str) -> Result<(), String> {
        *match mode {
            "eager" => &mut self.eager,
            "exits" => &mut self.exits,
            "invalidate" => &mut self.invalidate,
            "gc" => &mut self.gc,
            "regs" => &mut self.regs,
            _ => return Err(format!("unknown stress mode '{mode}' (choose from eager, exits, invalidate, gc, regs)")),
        } = true;
        Ok(())
    }
}
