package cluster

import (
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// readList shows visit each item of a list as it arrives, and returns the list's metadata. An item is valid
// only during the call.
func readList(body io.Reader, visit func(jsontext.Value) error) (*metav1.ListMeta, error) {
	// The API server has checked names and text, and checking them again takes time.
	decoder := jsontext.NewDecoder(body, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	if err := expect(decoder, '{'); err != nil {
		return nil, err
	}
	var metadata metav1.ListMeta
	hasItems := false
	for decoder.PeekKind() == '"' {
		key, err := decoder.ReadToken()
		if err != nil {
			return nil, err
		}
		switch key.String() {
		case "items":
			hasItems = true
			err = readItems(decoder, visit)
		case "metadata":
			err = json.UnmarshalDecode(decoder, &metadata)
		default:
			err = decoder.SkipValue()
		}
		if err != nil {
			return nil, err
		}
	}
	if err := expect(decoder, '}'); err != nil {
		return nil, err
	}
	if !hasItems {
		return nil, errors.New("it has no items")
	}
	// Reading to the end lets the connection be used again.
	_, err := io.Copy(io.Discard, body)
	return &metadata, err
}

func readItems(decoder *jsontext.Decoder, visit func(jsontext.Value) error) error {
	if decoder.PeekKind() == 'n' {
		return decoder.SkipValue()
	}
	if err := expect(decoder, '['); err != nil {
		return err
	}
	for decoder.PeekKind() == '{' {
		item, err := decoder.ReadValue()
		if err != nil {
			return err
		}
		if err := visit(item); err != nil {
			return err
		}
	}
	return expect(decoder, ']')
}

func expect(decoder *jsontext.Decoder, kind jsontext.Kind) error {
	token, err := decoder.ReadToken()
	if err == nil && token.Kind() != kind {
		return fmt.Errorf("found %v in place of %v", token.Kind(), kind)
	}
	return err
}
