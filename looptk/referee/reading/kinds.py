"""The kinds of code that the languages share, and each grammar's names for them."""

import enum


class Kind(enum.Enum):
    ARGUMENTS = enum.auto()
    ASSERTION = enum.auto()
    """Python's `assert`. In the other languages an assertion is a call."""
    ASSIGNMENT = enum.auto()
    BLOCK = enum.auto()
    CALL = enum.auto()
    CASE = enum.auto()
    COLLECTION = enum.auto()
    COMMENT = enum.auto()
    """A docstring too."""
    COMPARISON = enum.auto()
    DECORATOR = enum.auto()
    """Rust's attributes too."""
    FUNCTION = enum.auto()
    HANDLER = enum.auto()
    IF = enum.auto()
    IMPORT = enum.auto()
    LITERAL = enum.auto()
    LOOP = enum.auto()
    MEMBER = enum.auto()
    """`a.b`"""
    NAME = enum.auto()
    """A variable."""
    OPERATION = enum.auto()
    PAIR = enum.auto()
    RAISE = enum.auto()
    RETURN = enum.auto()
    SUBSCRIPT = enum.auto()
    SWITCH = enum.auto()
    TYPE = enum.auto()
    WORD = enum.auto()
    """A name that is no variable: that of a field, a key or a called function."""
    OTHER = enum.auto()


_NODE_TYPES = {
    Kind.ARGUMENTS: "argument_list arguments token_tree",
    Kind.ASSERTION: "assert_statement",
    Kind.ASSIGNMENT: """
        assignment assignment_expression assignment_statement const_item const_spec
        field_definition let_declaration public_field_definition short_var_declaration static_item
        var_spec variable_declarator
    """,
    Kind.BLOCK: "block class_body declaration_list match_block statement_block switch_body",
    Kind.CALL: "call call_expression macro_invocation new_expression",
    Kind.CASE: "case_clause default_case expression_case match_arm switch_case switch_default",
    Kind.COLLECTION: """
        array array_expression dictionary expression_list field_initializer_list list list_pattern
        literal_value object or_pattern set tuple tuple_expression tuple_pattern union_pattern
    """,
    Kind.COMMENT: "block_comment comment line_comment",
    Kind.COMPARISON: "comparison_operator",
    Kind.DECORATOR: "attribute_item decorator inner_attribute_item",
    Kind.FUNCTION: """
        arrow_function closure_expression func_literal function_declaration function_definition
        function_expression function_item generator_function generator_function_declaration lambda
        method_declaration method_definition
    """,
    Kind.HANDLER: "catch_clause except_clause",
    Kind.IF: "conditional_expression elif_clause if_expression if_statement ternary_expression",
    Kind.IMPORT: """
        future_import_statement import_from_statement import_spec import_statement use_declaration
    """,
    Kind.LITERAL: """
        boolean_literal char_literal false float float_literal int_literal integer integer_literal
        interpreted_string_literal nil none null number raw_string_literal rune_literal string
        string_content string_fragment string_literal template_string true undefined
    """,
    Kind.LOOP: """
        do_statement for_expression for_in_clause for_in_statement for_statement loop_expression
        while_expression while_statement
    """,
    Kind.MEMBER: "attribute field_expression member_expression selector_expression",
    Kind.NAME: "identifier self shorthand_property_identifier super this",
    Kind.OPERATION: """
        binary_expression binary_operator boolean_operator concatenated_string negative_literal
        not_operator unary_expression unary_operator
    """,
    Kind.PAIR: "field_initializer keyed_element keyword_argument pair",
    Kind.RAISE: "raise_statement throw_statement",
    Kind.RETURN: "return_expression return_statement yield yield_expression",
    Kind.SUBSCRIPT: "index_expression subscript subscript_expression",
    Kind.SWITCH: "expression_switch_statement match_expression match_statement switch_statement",
    Kind.TYPE: """
        abstract_class_declaration class class_declaration class_definition enum_declaration
        enum_item impl_item interface_declaration mod_item struct_item trait_item
        type_alias_declaration type_item type_spec
    """,
    Kind.WORD: "field_identifier private_property_identifier property_identifier type_identifier",
}

BY_NODE_TYPE = {name: kind for kind, names in _NODE_TYPES.items() for name in names.split()}

WRAPPERS = {
    "await",
    "await_expression",
    "case_pattern",
    "const_declaration",
    "decorated_definition",
    "else_clause",
    "export_statement",
    "expression_statement",
    "import_declaration",
    "import_spec_list",
    "lexical_declaration",
    "literal_element",
    "non_null_expression",
    "parenthesized_expression",
    "reference_expression",
    "statement_list",
    "type_declaration",
    "var_declaration",
    "var_spec_list",
    "variable_declaration",
}
"""Nodes that mean nothing by themselves. Their children take their place."""

ANNOTATIONS = {"result", "return_type", "type", "type_arguments", "type_parameters"}
"""The fields that hold types, which are left out."""

FIELDS_OF_WORDS = {"attribute", "constructor", "function", "key", "macro", "name", "path"}
