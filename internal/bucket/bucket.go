// Package bucket reads and writes objects in S3, or in a store that speaks its API.
// The usual AWS variables and files say where that is, and who asks.
package bucket

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/feature/s3/transfermanager"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/smithy-go"
)

const (
	scheme = "s3://"
	// S3 takes 10,000 parts, so an object may have 80 GB.
	partSize    = 8 << 20
	partsAtOnce = 4
	// askDeadline is for a request that carries no data.
	askDeadline = 30 * time.Second
)

// IsURL reports whether a place is meant to be in a bucket.
func IsURL(place string) bool { return strings.HasPrefix(strings.ToLower(place), scheme) }

// Object is one key in a bucket.
type Object struct {
	client      *s3.Client
	bucket, key string
}

// ErrBadURL is a URL that names no object.
var ErrBadURL = errors.New("it names no object; write s3://BUCKET/KEY")

// Find reads s3://BUCKET/KEY and the AWS settings. It contacts nobody.
func Find(ctx context.Context, url string) (Object, error) {
	bucket, key, _ := strings.Cut(url[len(scheme):], "/")
	if bucket == "" || key == "" || strings.HasSuffix(key, "/") {
		return Object{}, ErrBadURL
	}
	settings, err := config.LoadDefaultConfig(ctx, config.WithDefaultRegion("us-east-1"))
	if err != nil {
		return Object{}, fmt.Errorf("the AWS settings cannot be read: %w", err)
	}
	client := s3.NewFromConfig(settings, func(o *s3.Options) {
		// A store of one's own seldom has a DNS name for each bucket.
		o.UsePathStyle = o.BaseEndpoint != nil
		o.DisableLogOutputChecksumValidationSkipped = true
	})
	return Object{client: client, bucket: bucket, key: key}, nil
}

// Exists is false too if the login may only write.
func (o Object) Exists(ctx context.Context) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, askDeadline)
	defer cancel()
	_, err := o.client.HeadObject(ctx, &s3.HeadObjectInput{Bucket: &o.bucket, Key: &o.key})
	if refusal, answered := errors.AsType[smithy.APIError](err); answered && (refusal.ErrorCode() == "NotFound" || refusal.ErrorCode() == "Forbidden") {
		return false, nil
	}
	return err == nil, plain(err)
}

// Write stores all that r gives. If r fails, no object appears.
func (o Object) Write(ctx context.Context, r io.Reader) error {
	uploader := transfermanager.New(o.client, func(options *transfermanager.Options) {
		options.PartSizeBytes = partSize
		options.MultipartUploadThreshold = partSize
		options.Concurrency = partsAtOnce
		options.RequestChecksumCalculation = o.client.Options().RequestChecksumCalculation
		// The parts so far are deleted even if ctx has ended.
		options.FailTimeout = askDeadline
	})
	_, err := uploader.UploadObject(ctx, &transfermanager.UploadObjectInput{Bucket: &o.bucket, Key: &o.key, Body: r})
	return plain(err)
}

// Open begins to read the object, and says when it was written. The error is fs.ErrNotExist if there is none.
func (o Object) Open(ctx context.Context) (io.ReadCloser, time.Time, error) {
	object, err := o.client.GetObject(ctx, &s3.GetObjectInput{Bucket: &o.bucket, Key: &o.key})
	if _, isMissing := errors.AsType[*types.NoSuchKey](err); isMissing {
		return nil, time.Time{}, fs.ErrNotExist
	}
	if err != nil {
		return nil, time.Time{}, plain(err)
	}
	return object.Body, aws.ToTime(object.LastModified), nil
}

// plain keeps the store's own words, without the request IDs around them.
func plain(err error) error {
	if refusal, answered := errors.AsType[smithy.APIError](err); answered {
		return fmt.Errorf("S3 answers %s: %s", refusal.ErrorCode(), strings.TrimSuffix(refusal.ErrorMessage(), "."))
	}
	return err
}
