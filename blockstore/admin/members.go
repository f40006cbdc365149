package admin

const (
	// ListMembers takes [Empty] and returns [Members]. Any user may call it, and
	// each member answers at once from what it knows itself.
	ListMembers = "members"

	// RemoveMember takes a [RemoveMemberRequest] and returns the [control.Member] that is gone.
	RemoveMember = "removeMember"
)
