package logic

import "errors"

// Gather adds the mistakes in err to the list, up to MaxErrors. It returns err
// if that is something other than a mistake in the input.
func (list *Errors) Gather(err error) error {
	if err == nil {
		return nil
	}
	if several, ok := errors.AsType[Errors](err); ok {
		*list = append(*list, several...)
	} else if mistake, ok := errors.AsType[*Error](err); ok {
		*list = append(*list, mistake)
	} else {
		return err
	}
	*list = (*list)[:min(len(*list), MaxErrors)]
	return nil
}

// Full reports whether a reader should stop looking for mistakes.
func (list Errors) Full() bool { return len(list) >= MaxErrors }
