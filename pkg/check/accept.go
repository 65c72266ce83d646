package check

import "strings"

const acceptLead = "to go ahead anyway: "

// SetAcceptCommand ends the finding's help with what accepts it, in place of any earlier such command.
func (f *Finding) SetAcceptCommand(command string) {
	help := f.Advice()
	if help != "" {
		help += "; "
	}
	f.Help, f.AcceptCommand = help+acceptLead+command, command
}

// Advice returns the finding's help without its AcceptCommand.
func (f *Finding) Advice() string {
	if f.AcceptCommand == "" {
		return f.Help
	}
	return strings.TrimSuffix(strings.TrimSuffix(f.Help, acceptLead+f.AcceptCommand), "; ")
}

// Accept lowers the finding to a warning that says what accepted it.
func (f *Finding) Accept(by string) {
	f.Severity, f.Note, f.Help, f.AcceptCommand = Warning, "accepted by "+by, "", ""
}
