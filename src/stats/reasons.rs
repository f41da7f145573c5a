//! Why traces are left, dropped, inlined and split. Each reason is declared once, here.

macro_rules! reasons {
    ($(#[$doc:meta])* $type:ident { $($variant:ident $name:literal $meaning:literal)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum $type { $(#[doc = $meaning] $variant),* }

        impl $type {
            pub const ALL: &[$type] = &[$($type::$variant),*];

            pub fn name(self) -> &'static str {
                [$($name),*][self as usize]
            }

            pub fn meaning(self) -> &'static str {
                [$($meaning),*][self as usize]
            }
        }

        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.serialize_str(self.name())
            }
        }
    };
}

reasons! {
    /// Why a trace was left.
    Reason {
        TypeMismatch "type_mismatch" "A value had another type than when the trace was recorded."
        ShapeMismatch "shape_mismatch" "A table had other fields, or another metatable."
        CalleeChanged "callee_changed" "A call went to another function."
        BranchFlipped "branch_flipped" "A condition went the other way."
        TypeTested "type_tested" "A value that the script tests or compares had another type."
        IndexOutOfBounds "index_out_of_bounds" "An integer key was on the other side of the array's end."
        KeyPresence "key_presence" "A key was missing where it had been present, or the reverse."
        TableGrew "table_grew" "A table had no room for a new item or field."
        NumberRange "number_range" "A number was outside the range that the fast code handles."
        LongString "long_string" "A string was too long to be compared by address."
        CountMismatch "count_mismatch" "There was another number of arguments, results or `...` values."
        ValueChanged "value_changed" "A value that had always been the same was different."
        TraversalMoved "traversal_moved" "`pairs` reached another part of the table."
        MetamethodReturn "metamethod_return" "A function returned to something other than a call."
        CoroutineState "coroutine_state" "A coroutine was not in the state to be switched to directly."
        NeedsMetamethod "needs_metamethod" "A general lookup or store came upon a metamethod."
        LibraryFailed "library_failed" "A library function raised an error, or had to call back into Lua."
        StackGrew "stack_grew" "The Lua stack had to grow."
        Invalidated "invalidated" "The trace itself changed something that traces had assumed."
        Interpreted "interpreted" "The interpreter runs this one operation, and a trace then goes on."
        Forced "forced" "`--jit-stress=exits` failed a guard on purpose."
        LoopDone "loop_done" "A branch left its loop."
        GcDue "gc_due" "A collection was due."
        TraceEnd "trace_end" "The trace came to its planned end."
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

reasons! {
    /// Why traces were dropped.
    Invalidation {
        GlobalChanged "global_changed" "A global that had been constant was assigned."
        MethodChanged "method_changed" "A method or a module's function was replaced or added."
        FieldChanged "field_changed" "Another field of a class, a module or a metatable changed."
        MetatableChanged "metatable_changed" "A class, a module or a whole type got another metatable."
        UpvalueChanged "upvalue_changed" "A captured local that had been constant was assigned."
        UpvalueRecreated "upvalue_recreated" "A captured local was declared for the second time."
        UpvaluesJoined "upvalues_joined" "`debug.upvaluejoin` was called for the first time."
        MetamethodAppeared "metamethod_appeared" "A metamethod was defined for the first time."
        ConstantCollected "constant_collected" "An object that the trace had as a constant was collected."
        CodeMemoryFull "code_memory_full" "Code memory filled up, and every trace was dropped."
        Stress "stress" "`--jit-stress=invalidate` dropped a trace on purpose."
    }
}

reasons! {
    /// Why a call was inlined, or was not.
    Inlining {
        Small "small" "The callee is about as small as the call."
        Specializes "specializes" "Constant arguments decide its tests, or it is given a function to call."
        Affordable "affordable" "The callee is within the size limit."
        Library "library" "`pcall` and the coroutine functions are always inlined."
        TooBig "too_big" "The callee is over the size limit."
        Recursive "recursive" "The callee has already been inlined into itself once."
        TooDeep "too_deep" "Too many frames are inlined already."
        TraceFull "trace_full" "The trace, or its tree of side traces, has used its budget."
        Megamorphic "megamorphic" "The call has gone to too many functions."
        Disabled "inlining_off" "`--jit-param inlining=off`."
    }
}

impl Inlining {
    pub fn is_inlined(self) -> bool {
        self <= Inlining::Library
    }
}

reasons! {
    /// Why a polymorphic function did not get a copy for each caller.
    Refusal {
        TooBig "split_too_big" "The function is over the size limit."
        OutOfBudget "split_out_of_budget" "Copies have used up the budget for growth."
        Recursive "split_recursive" "The callers that differ are the function itself."
        NotPossible "split_not_possible" "Its callers are the same, as far up as splitting looks."
    }
}

reasons! {
    /// A limit that changed how something was compiled.
    Limit {
        TraceLength "trace_length" "A trace was ended because it was long."
        SideTraceBudget "side_trace_budget" "A tree of side traces is full, so new ones end where paths merge."
        Polymorphism "polymorphism" "A site has seen too many kinds of value, and now takes any."
        SpillSlots "spill_slots" "A trace had too many live values, and is recorded again shorter."
    }
}
