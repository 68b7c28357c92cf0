;; A scorer that asks the judge QUESTIONS times and passes, or fails as the first refused question did.
(component
  (import "rowgate:plugin/judge@0.1.0" (instance $judge
    (type $fields (record
      (field "code" string) (field "blocked" bool) (field "reason" string) (field "hint" (option string))
      (field "sqlstate" (option string)) (field "position" (option u32))))
    (export "failure" (type $failure (eq $fields)))
    (export "ask" (func
      (param "instructions" string) (param "material" string) (param "answer-schema" string)
      (result (result (option string) (error $failure)))))))
  (alias export $judge "failure" (type $failure))

  (core module $heap
    (memory (export "memory") 1)
    (global $free (mut i32) (i32.const 1024))
    (func (export "realloc") (param i32 i32 i32) (param $bytes i32) (result i32)
      (global.get $free)
      (global.set $free (i32.add (global.get $free) (i32.and (i32.add (local.get $bytes) (i32.const 7)) (i32.const -8))))))
  (core instance $heap (instantiate $heap))
  (alias core export $heap "memory" (core memory $memory))
  (alias core export $heap "realloc" (core func $realloc))
  (core func $ask (canon lower (func $judge "ask") (memory $memory) (realloc $realloc)))

  (core module $guest
    (import "heap" "memory" (memory 1))
    (import "judge" "ask" (func $ask (param i32 i32 i32 i32 i32 i32 i32)))
    (data (i32.const 0) "asks{}")
    ;; [one dimension], whose name is also its one check.
    (data (i32.const 64) "\48\00\00\00\01\00\00\00\00\00\00\00\04\00\00\00\48\00\00\00\01\00\00\00")
    ;; ok([a pass on it]).
    (data (i32.const 128) "\00\00\00\00\8c\00\00\00\01\00\00\00\00\00\00\00\04\00\00\00")
    (func (export "dimensions") (result i32) (i32.const 64))
    (func (export "score") (param i32 i32 i32 i32 i32 i32 i32 i32 i32 i32) (result i32) (local $asked i32)
      (loop $again
        (call $ask (i32.const 0) (i32.const 4) (i32.const 0) (i32.const 4) (i32.const 4) (i32.const 2) (i32.const 256))
        (if (i32.load8_u (i32.const 256)) (then (return (i32.const 256))))
        (local.set $asked (i32.add (local.get $asked) (i32.const 1)))
        (br_if $again (i32.lt_u (local.get $asked) (i32.const QUESTIONS))))
      (i32.const 128)))
  (core instance $core (instantiate $guest (with "heap" (instance $heap)) (with "judge" (instance (export "ask" (func $ask))))))

  (type $cell (variant (case "null") (case "boolean" bool) (case "number" string) (case "text" string) (case "json" string)))
  (type $column (record (field "name" string) (field "type-name" string)))
  (type $row-set (record (field "columns" (list $column)) (field "rows" (list (list $cell))) (field "truncated" bool)))
  (type $dimension (record (field "name" string) (field "checks" (list string))))
  (type $outcome (enum "pass" "fail" "skip" "error"))
  (type $verdict (record (field "dimension" string) (field "outcome" $outcome) (field "reason" string)))
  (func $dimensions (result (list $dimension))
    (canon lift (core func $core "dimensions") (memory $memory) (realloc $realloc)))
  (func $score (param "task" string) (param "trace" string) (param "ground-truth" (option $row-set))
    (result (result (list $verdict) (error $failure)))
    (canon lift (core func $core "score") (memory $memory) (realloc $realloc)))
  (instance $scorers
    (export "cell" (type $cell)) (export "column" (type $column)) (export "row-set" (type $row-set))
    (export "dimension" (type $dimension)) (export "outcome" (type $outcome)) (export "verdict" (type $verdict))
    (export "dimensions" (func $dimensions)) (export "score" (func $score)))
  (export "rowgate:plugin/scorers@0.1.0" (instance $scorers)))
