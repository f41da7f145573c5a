//! The reasons for exits.

reasons! {
    /// Why a trace was left.
    Reason {
        TypeMismatch "type_mismatch" "A value had another type than when the trace was recorded."
            normal: "Once is normal, as when a sum starts at 0 and turns into a float. It costs time only if the \
                type keeps changing. Integers and floats are different types here."
            advice: "Give the value one type where it is made: for a number, write 0.0 rather than 0, or add 0.0 \
                to what is read in.";
        ShapeMismatch "shape_mismatch" "A table had other fields, fields made in another order, or another metatable."
            normal: "It is normal where code handles several classes on purpose. Leave it if the tables really are \
                different things."
            advice: "Make these tables alike, with the same fields in the same order (use false for an absent \
                one), or keep each kind in a list of its own.";
        CalleeChanged "callee_changed" "A call went to another function."
            normal: "It is normal in a dispatcher, such as an interpreter's or an event loop's. A few callees in a \
                regular order cost little."
            advice: "Where the order does not matter, group the work by function, so that each loop calls one.";
        BranchFlipped "branch_flipped" "A condition went the other way."
            normal: "This is how a trace does `if`. The other way gets a trace of its own, and the exit then costs \
                about as much as a branch in C.";
        TypeTested "type_tested" "A value that the script tests, compares or uses as a key had another type."
            normal: "It is normal: the script itself is asking what the value is.";
        IndexOutOfBounds "index_out_of_bounds" "An integer key was on the other side of the array's end."
            normal: "It is normal for a stack, a queue or an array that is being filled. It costs time only if \
                reads keep falling on both sides."
            advice: "Fill the array beforehand, with 0 or false, as far as it is ever indexed.";
        KeyPresence "key_presence" "A key was missing where it had been present, or the reverse."
            normal: "It is normal for caches, sets and optional fields, and at the end of `ipairs`.";
        TableGrew "table_grew" "A table had no room for a new item or field."
            normal: "It is normal. Arrays double, and a constructor learns how big its tables become.";
        NumberRange "number_range" "A number was outside the range that the fast code handles: a negative divisor or \
                shift, say, or an integer beyond 2^53 compared with a float."
            normal: "It is normal now and then. It costs time only if both ranges are common."
            advice: "Keep divisors and shift counts from changing sign, and compare large integers with integers.";
        LongString "long_string" "A string was longer than 40 bytes, and so could not be compared or looked up by address."
            normal: "It is normal in code that handles text of any length."
            advice: "Give each long string a number or a short name once, and use that.";
        CountMismatch "count_mismatch" "There was another number of arguments, results or `...` values."
            normal: "It is normal in wrappers that pass on whatever they are given."
            advice: "Pass and return the same number of values every time, with nil for the missing ones.";
        ValueChanged "value_changed" "A store that had never changed its field or variable was about to."
            normal: "It is normal, and happens once: the place is known to change from then on.";
        TraversalMoved "traversal_moved" "`pairs` came to another part of the table, or to its end."
            normal: "It is normal: each traversal has a few of these.";
        MetamethodReturn "metamethod_return" "A function that is not inlined was called as a metamethod, or from Rust."
            normal: "It is normal for a metamethod that is large or has a loop.";
        CoroutineState "coroutine_state" "A coroutine was dead, or was resumed from another place than before."
            normal: "It is normal where several places resume the same kind of coroutine.";
        NeedsMetamethod "needs_metamethod" "An operation that had needed no metamethod came upon one."
            normal: "It is normal where plain tables and proxies go through the same code.";
        LibraryFailed "library_failed" "A library function raised an error, or had to call back into Lua."
            normal: "It is normal if it is rare. The interpreter handles each one, which takes far longer than a \
                call that succeeds."
            advice: "Test for the bad case before the call, instead of catching its error.";
        StackGrew "stack_grew" "The Lua stack had to grow."
            normal: "It is normal in deep recursion and in new coroutines. A stack doubles, so it is soon large enough.";
        Invalidated "invalidated" "The trace itself changed something that traces had assumed."
            normal: "It happens once for each assumption. The invalidations say which it was.";
        Interpreted "interpreted" "The interpreter ran this one operation, and a trace then went on."
            normal: "It is normal for operations that need real frames, such as `load`, `collectgarbage` \
                and the debug library. Leave it unless it is in an inner loop."
            advice: "Move the operation out of the inner loop if you can.";
        Forced "forced" "`--jit-stress=exits` failed a guard on purpose."
            normal: "It only happens when the JIT itself is being tested.";
        LoopDone "loop_done" "A branch left its loop."
            normal: "It is routine, and does not count as a side exit.";
        GcDue "gc_due" "A collection was due."
            normal: "It is routine, and does not count as a side exit. Objects that die young cost the collector \
                nothing, so leave those alone."
            advice: "Update tables in place instead of replacing them with new ones, or keep fewer objects alive.";
        TraceEnd "trace_end" "The trace came to its planned end."
            normal: "It is routine, and does not count as a side exit.";
    }
}

impl Reason {
    /// Whether it says that a site sees more than one kind of value.
    pub fn is_polymorphism(self) -> bool {
        matches!(self, Reason::TypeMismatch | Reason::ShapeMismatch | Reason::CalleeChanged)
    }

    /// Routine exits are not side exits.
    pub fn is_routine(self) -> bool {
        self >= Reason::LoopDone
    }
}
