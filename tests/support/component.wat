(component
  ;; IMPORTS
  (core module $guest
    (memory (export "memory") 1)
    ;; MODULE
    (data (i32.const 0) "go{\"type\":\"object\"}{\"ok\":true}")
    ;; One tool: its name, no description, its schema, and no needs.
    (data (i32.const 64) "\00\00\00\00\02\00\00\00\00\00\00\00\00\00\00\00\02\00\00\00\11\00\00\00")
    ;; ok([that tool]), and ok(the result).
    (data (i32.const 128) "\00\00\00\00\40\00\00\00\01\00\00\00")
    (data (i32.const 256) "\00\00\00\00\13\00\00\00\0b\00\00\00")
    (func (export "realloc") (param i32 i32 i32 i32) (result i32) (i32.const 1024))
    (func (export "list") (result i32) (i32.const 128))
    (func (export "call") (param i32 i32 i32 i32) (result i32)
      ;; ON CALL
      (i32.const 256)))
  (core instance $core (instantiate $guest))
  (alias core export $core "memory" (core memory $memory))
  (alias core export $core "realloc" (core func $realloc))

  (type $failure (record
    (field "code" string) (field "blocked" bool) (field "reason" string) (field "hint" (option string))
    (field "sqlstate" (option string)) (field "position" (option u32))))
  (type $tool (record
    (field "name" string) (field "description" string) (field "input-schema" string) (field "needs" (list string))
    (field "destructive" bool)))
  (func $list (result (result (list $tool) (error $failure)))
    (canon lift (core func $core "list") (memory $memory) (realloc $realloc)))
  (func $call (param "name" string) (param "arguments" string) (result (result string (error $failure)))
    (canon lift (core func $core "call") (memory $memory) (realloc $realloc)))
  (instance $tools
    (export "failure" (type $failure)) (export "tool" (type $tool))
    (export "list-tools" (func $list)) (export "call-tool" (func $call)))
  (export "rowgate:plugin/tools@VERSION" (instance $tools)))
