package cmdline

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// computed stands for a value that only running the script would give.
const computed = "$(...)"

var (
	unsetVariable = regexp.MustCompile(`\$\{\w+\}`)
	concernsJVM   = regexp.MustCompile(`-X|(?i:java|spark-)`)
	// Other backslashes stay, since they may be a Windows path's.
	unescape = strings.NewReplacer(`\"`, `"`, `\'`, `'`, `\$`, `$`, `\ `, ` `, `\\`, `\`, `\;`, `;`, `\*`, `*`)
)

// follow goes through statements in the order in which a shell would.
func (s *script) follow(statements ...*syntax.Stmt) {
	for _, statement := range statements {
		if s.expanded > maxExpandedBytes {
			return
		}
		switch c := statement.Cmd.(type) {
		case *syntax.CallExpr:
			s.call(c)
		case *syntax.DeclClause:
			s.declare(c)
		case *syntax.FuncDecl:
			if c.Name != nil {
				s.functions[c.Name.Value] = c.Body
			}
		case *syntax.Block:
			s.follow(c.Stmts...)
		case *syntax.Subshell:
			s.follow(c.Stmts...)
		case *syntax.WhileClause:
			s.follow(c.Do...)
		case *syntax.ForClause:
			s.follow(c.Do...)
		case *syntax.BinaryCmd:
			s.follow(c.X)
			holds, known := s.truth(c.X)
			if !known || holds == (c.Op != syntax.OrStmt) {
				s.guess(known, c.Y, c.Y)
			}
		case *syntax.IfClause:
			s.branch(c)
		case *syntax.CaseClause:
			s.choose(c)
		}
	}
}

func (s *script) call(c *syntax.CallExpr) {
	var words []string
	for _, word := range c.Args {
		words = append(words, s.fields(word)...)
	}
	for _, a := range c.Assigns {
		s.assign(a)
		if value := s.variables[a.Name.Value].value; len(words) > 0 && launcher.MatchString(value) {
			words = slices.Insert(words, 0, value) // systemd's ExecStart=java
		}
	}
	s.run(words, c.Pos().Line())
}

func (s *script) declare(c *syntax.DeclClause) {
	for _, a := range c.Args {
		if !a.Naked {
			s.assign(a)
		} else if a.Value != nil && hasOptions.MatchString(s.text(a.Value.Parts)) {
			s.run(s.fields(a.Value), a.Pos().Line()) // the rest of a value without quotes
		}
	}
}

func (s *script) assign(a *syntax.Assign) {
	name, value := a.Name.Value, ""
	if a.Value != nil {
		value = s.text(a.Value.Parts)
	} else if a.Array != nil {
		for _, element := range a.Array.Elems {
			if element.Value != nil {
				value += " " + Join(s.fields(element.Value))
			}
		}
	}
	if m := assignment.FindStringSubmatch(value); m != nil && name == "Environment" { // systemd's
		name, value = m[1], m[2]
	}
	if a.Append {
		value = s.lookUp(name) + value
	}
	s.set(name, value)
}

// guess follows a branch that is known to be taken, or else one that concerns the JVM. It reports
// whether it did.
func (s *script) guess(known bool, at syntax.Node, body ...*syntax.Stmt) bool {
	if !known {
		if len(body) == 0 {
			return false
		}
		text := s.source[body[0].Pos().Offset():body[len(body)-1].End().Offset()]
		s.expanded += len(text)
		if !concernsJVM.MatchString(text) && !s.callsFunction(body[0]) {
			return false
		}
		if strings.Contains(text, "-X") {
			s.warn("only running the script decides whether line %d applies: it is taken to", at.Pos().Line())
		}
	}
	s.follow(body...)
	return true
}

func (s *script) callsFunction(statement *syntax.Stmt) bool {
	c, isCall := statement.Cmd.(*syntax.CallExpr)
	return isCall && len(c.Args) > 0 && s.functions[c.Args[0].Lit()] != nil
}

func (s *script) branch(c *syntax.IfClause) {
	for ; c != nil; c = c.Else {
		holds, known := true, true
		if len(c.Cond) > 0 {
			holds, known = s.truth(c.Cond[len(c.Cond)-1])
		}
		if (holds || !known) && s.guess(known, c, c.Then...) {
			return
		}
	}
}

func (s *script) choose(c *syntax.CaseClause) {
	value := s.text(c.Word.Parts)
	known := !strings.Contains(value, computed)
	for _, item := range c.Items {
		matches := slices.ContainsFunc(item.Patterns, func(pattern *syntax.Word) bool {
			matched, _ := path.Match(s.text(pattern.Parts), withoutUnset(value))
			return matched
		})
		if (matches || !known) && s.guess(known, item, item.Stmts...) {
			return
		}
	}
}

// truth decides the tests that compare text, taking an unset variable as empty.
func (s *script) truth(statement *syntax.Stmt) (holds, known bool) {
	var operands []string
	add := func(node syntax.Node) {
		text := computed
		if word, isWord := node.(*syntax.Word); isWord {
			text = withoutUnset(s.text(word.Parts))
		}
		operands = append(operands, text)
	}
	switch c := statement.Cmd.(type) {
	case *syntax.CallExpr:
		if len(c.Args) > 2 && (c.Args[0].Lit() == "[" || c.Args[0].Lit() == "test") {
			for _, word := range c.Args[1:] {
				add(word)
			}
			operands = slices.DeleteFunc(operands, func(operand string) bool { return operand == "]" })
		}
	case *syntax.TestClause:
		if test, isUnary := c.X.(*syntax.UnaryTest); isUnary {
			operands = append(operands, test.Op.String())
			add(test.X)
		} else if test, isBinary := c.X.(*syntax.BinaryTest); isBinary {
			add(test.X)
			operands = append(operands, test.Op.String())
			add(test.Y)
		}
	}
	holds, known = compare(operands)
	return holds != statement.Negated, known
}

func compare(operands []string) (holds, known bool) {
	switch all := strings.Join(operands, " "); {
	case strings.Contains(all, computed) || strings.Contains(all, "*"):
		return false, false
	case len(operands) == 2 && (operands[0] == "-z" || operands[0] == "-n"):
		return (operands[1] == "") == (operands[0] == "-z"), true
	case len(operands) == 3 && slices.Contains([]string{"=", "==", "!="}, operands[1]):
		return (operands[0] == operands[2]) == (operands[1] != "!="), true
	}
	return false, false
}

func withoutUnset(text string) string { return unsetVariable.ReplaceAllString(text, "") }

// fields returns the words that one word becomes. Quotes inside a variable count, as under eval.
func (s *script) fields(word *syntax.Word) []string {
	text, splits := s.text(word.Parts), false
	for _, part := range word.Parts {
		if quoted, isQuoted := part.(*syntax.DblQuoted); isQuoted && len(quoted.Parts) == 1 {
			array, isVariable := quoted.Parts[0].(*syntax.ParamExp)
			splits = splits || isVariable && array.Index != nil
		}
		_, isVariable := part.(*syntax.ParamExp)
		splits = splits || isVariable
	}
	if splits {
		return splitWords(text)
	}
	return []string{text}
}

// text returns the value of a word.
func (s *script) text(parts []syntax.WordPart) string {
	var b strings.Builder
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			b.WriteString(unmask.Replace(unescape.Replace(part.Value)))
		case *syntax.SglQuoted:
			b.WriteString(part.Value)
		case *syntax.DblQuoted:
			b.WriteString(s.text(part.Parts))
		case *syntax.ParamExp:
			b.WriteString(s.parameter(part))
		default:
			b.WriteString(s.output(part))
		}
	}
	return b.String()
}

// output stands in for what a command prints. Only "$(which java)" and its like can be told.
func (s *script) output(part syntax.WordPart) string {
	text := s.source[part.Pos().Offset():part.End().Offset()]
	if findsJava.MatchString(text) {
		return "java"
	}
	return computed
}

var findsJava = regexp.MustCompile(`^\W*(which|command -v|type -p) java\b`)

func (s *script) parameter(p *syntax.ParamExp) string {
	switch {
	case p.Param == nil || p.Length || p.Excl || p.Slice != nil || p.Repl != nil:
		return computed
	case p.Param.Value == "@" || p.Param.Value == "*":
		return ""
	}
	name := p.Param.Value
	value := s.lookUp(name)
	if p.Exp == nil {
		return value
	}
	isEmpty, other := strings.TrimSpace(withoutUnset(value)) == "" || !syntax.ValidName(name), ""
	if p.Exp.Word != nil {
		other = s.text(p.Exp.Word.Parts)
	}
	switch strings.TrimPrefix(p.Exp.Op.String(), ":") {
	case "=":
		if isEmpty {
			s.set(name, other)
		}
		fallthrough
	case "-":
		if isEmpty {
			return other
		}
		return value
	case "+":
		if isEmpty {
			return ""
		}
		return other
	case "?":
		return value
	}
	return computed
}

func (s *script) lookUp(name string) string {
	v, isSet := s.variables[name]
	s.expanded += len(v.value)
	switch {
	case s.expanded > maxExpandedBytes:
		return ""
	case isSet:
		return v.value
	case !syntax.ValidName(name): // an argument of the script
		return computed
	}
	return "${" + name + "}"
}
